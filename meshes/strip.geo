// Half of the ground under a footing of half-width 1.
Point(1) = {0, -8, 0};
Point(2) = {12, -8, 0};
Point(3) = {12, 0, 0};
Point(4) = {1, 0, 0};
Point(5) = {0, 0, 0};
Line(1) = {1, 2};
Line(2) = {2, 3};
Line(3) = {3, 4};
Line(4) = {4, 5};
Line(5) = {5, 1};
Curve Loop(1) = {1, 2, 3, 4, 5};
Plane Surface(1) = {1};
Physical Surface("soil") = {1};
focus[] = {4};
fine = 0.004; growth = 0.1; coarse = 1.2;
Include "size.inc";
