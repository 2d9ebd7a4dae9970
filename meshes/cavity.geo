// An eighth of the rock around a spherical cavity of radius 1.
SetFactory("OpenCASCADE");
Sphere(1) = {0, 0, 0, 30, 0, Pi / 2, Pi / 2};
Sphere(2) = {0, 0, 0, 1};
BooleanDifference(3) = {Volume{1}; Delete;}{Volume{2}; Delete;};
Physical Volume("rock") = {3};
far[] = Surface{:};
far[] -= Surface In BoundingBox{-1.1, -1.1, -1.1, 1.1, 1.1, 1.1};
far[] -= Surface In BoundingBox{-0.1, -31, -31, 0.1, 31, 31};
far[] -= Surface In BoundingBox{-31, -0.1, -31, 31, 0.1, 31};
far[] -= Surface In BoundingBox{-31, -31, -0.1, 31, 31, 0.1};
Physical Surface("outer") = far[];
Field[1] = MathEval;
Field[1].F = "min(0.14 * (x^2 + y^2 + z^2), 0.45 * sqrt(x^2 + y^2 + z^2))";
Background Field = 1;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.MeshSizeFromPoints = 0;
Mesh.ElementOrder = 2;
