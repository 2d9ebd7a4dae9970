// Griffiths & Lane's undrained slope on a foundation.
Point(1) = {0, 50, 0};
Point(2) = {200, 50, 0};
Point(3) = {100, 100, 0};
Point(4) = {0, 100, 0};
Point(5) = {0, 0, 0};
Point(6) = {300, 0, 0};
Point(7) = {300, 50, 0};
Line(1) = {1, 2};
Line(2) = {2, 3};
Line(3) = {3, 4};
Line(4) = {4, 1};
Line(5) = {5, 6};
Line(6) = {6, 7};
Line(7) = {7, 2};
Line(8) = {1, 5};
Curve Loop(1) = {1, 2, 3, 4};
Plane Surface(1) = {1};
Curve Loop(2) = {5, 6, 7, -1, 8};
Plane Surface(2) = {2};
Physical Surface("slope") = {1};
Physical Surface("foundation") = {2};
// With a strong foundation, the slip surface runs along its top.
Point(11) = {110, 50, 0}; Point(12) = {140, 50, 0}; Point(13) = {170, 50, 0};
focus[] = {2, 11, 12, 13};
fine = 0.7; growth = 0.09; coarse = 7;
Include "size.inc";
