// Chen's 45° slope on its foundation.
Point(1) = {0, 0, 0};
Point(2) = {40, 0, 0};
Point(3) = {40, 10, 0};
Point(4) = {25, 10, 0};
Point(5) = {15, 20, 0};
Point(6) = {0, 20, 0};
Line(1) = {1, 2};
Line(2) = {2, 3};
Line(3) = {3, 4};
Line(4) = {4, 5};
Line(5) = {5, 6};
Line(6) = {6, 1};
Curve Loop(1) = {1, 2, 3, 4, 5, 6};
Plane Surface(1) = {1};
Physical Surface("soil") = {1};
focus[] = {4};
fine = 0.02; growth = 0.06; coarse = 0.9;
Include "size.inc";
