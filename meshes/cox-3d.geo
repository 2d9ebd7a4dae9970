// A quarter of the ground under a circular footing of radius 1: a graded section, turned about the z axis.
Point(1) = {0, 0, 0}; Point(2) = {1, 0, 0}; Point(3) = {7, 0, 0};
Point(4) = {0, 0, -5}; Point(5) = {1, 0, -5}; Point(6) = {7, 0, -5};
Line(1) = {2, 1}; Line(2) = {2, 3}; Line(3) = {5, 4}; Line(4) = {5, 6};
Line(5) = {1, 4}; Line(6) = {2, 5}; Line(7) = {3, 6};
Curve Loop(1) = {1, 5, -3, -6}; Plane Surface(1) = {1};
Curve Loop(2) = {2, 7, -4, -6}; Plane Surface(2) = {2};
Transfinite Curve{1, 3} = 10 Using Progression 1.5;
Transfinite Curve{2, 4} = 16 Using Progression 1.4;
Transfinite Curve{5, 6, 7} = 16 Using Progression 1.37;
Transfinite Surface{1, 2};
Recombine Surface{1, 2};
Extrude {{0, 0, 1}, {0, 0, 0}, Pi / 2} { Surface{1, 2}; Layers{4}; Recombine; }
Physical Volume("soil") = Volume{:};
Physical Surface("footing") = Surface In BoundingBox{-0.1, -0.1, -0.001, 1.2, 1.2, 0.001};
side[] = Abs(CombinedBoundary{Volume{:};});
side[] -= Surface In BoundingBox{-9, -9, -0.001, 9, 9, 0.001};
side[] -= Surface In BoundingBox{-9, -0.001, -9, 9, 0.001, 9};
side[] -= Surface In BoundingBox{-0.001, -9, -9, 0.001, 9, 9};
Physical Surface("far") = side[];
