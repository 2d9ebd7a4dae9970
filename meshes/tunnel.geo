// Half of a tunnel of radius 3, with its axis 12 deep, in sand over clay. Ten rounds of 2 lead along y.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, -6, 30, 45, 6};
Box(2) = {0, 0, -24, 30, 45, 18};
For k In {0:9}
  Cylinder(20 + k) = {0, 2 * k, -12, 0, 2, 0, 3};
  Box(40 + k) = {0, 2 * k, -16, 4, 2, 8};
  BooleanIntersection(3 + k) = {Volume{20 + k}; Delete;}{Volume{40 + k}; Delete;};
EndFor
BooleanFragments{Volume{:}; Delete;}{}
Physical Volume("sand") = Volume In BoundingBox{-1, -1, -6.1, 31, 46, 1};
Physical Volume("clay") = Volume In BoundingBox{-1, -1, -25, 31, 46, -5.9};
For k In {0:9}
  Physical Volume(Sprintf("round%g", k + 1)) = Volume In BoundingBox{-1, 2 * k - 0.1, -16, 4, 2 * k + 2.1, -8};
EndFor
Field[1] = MathEval;
Field[1].F = "min(1.75 + 0.3 * max(sqrt(x^2 + (z + 12)^2 + max(y - 22, 0)^2) - 3, 0), 6)";
Background Field = 1;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.MeshSizeFromPoints = 0;
Mesh.ElementOrder = 2;
