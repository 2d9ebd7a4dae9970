// Griffiths & Lane's 2:1 slope with no foundation.
Point(1) = {0, 0, 0};
Point(2) = {32, 0, 0};
Point(3) = {12, 10, 0};
Point(4) = {0, 10, 0};
Line(1) = {1, 2};
Line(2) = {2, 3};
Line(3) = {3, 4};
Line(4) = {4, 1};
Curve Loop(1) = {1, 2, 3, 4};
Plane Surface(1) = {1};
Physical Surface("soil") = {1};
focus[] = {2};
fine = 0.15; growth = 0.02; coarse = 0.7;
Include "size.inc";
