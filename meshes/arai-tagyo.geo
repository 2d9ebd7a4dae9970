// Arai & Tagyo's slope.
Point(1) = {0, 0, 0};
Point(2) = {66, 0, 0};
Point(3) = {66, 35, 0};
Point(4) = {48, 35, 0};
Point(5) = {18, 15, 0};
Point(6) = {0, 15, 0};
Line(1) = {1, 2};
Line(2) = {2, 3};
Line(3) = {3, 4};
Line(4) = {4, 5};
Line(5) = {5, 6};
Line(6) = {6, 1};
Curve Loop(1) = {1, 2, 3, 4, 5, 6};
Plane Surface(1) = {1};
Physical Surface("soil") = {1};
focus[] = {5};
fine = 0.3; growth = 0.045; coarse = 2.2;
Include "size.inc";
