// Cells are `fine` at the points in `focus`, and grow by `growth` of the distance up to `coarse`.
Field[1] = Distance;
Field[1].PointsList = {focus[]};
Field[2] = MathEval;
Field[2].F = Sprintf("min(%g + %g * F1, %g)", fine, growth, coarse);
Background Field = 2;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.MeshSizeFromPoints = 0;
