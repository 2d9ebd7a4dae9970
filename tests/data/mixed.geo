// Hexahedra, wedges and tetrahedra of volume 1 each. The four mixed-*.msh files come from this.
Point(1) = {0, 0, 0, 2}; Point(2) = {1, 0, 0, 2};
Line(1) = {1, 2};
front[] = Extrude {0, 1, 0} { Curve{1}; Layers{1}; Recombine; };
back[] = Extrude {0, 1, 0} { Curve{front[0]}; Layers{1}; };
bricks[] = Extrude {0, 0, 1} { Surface{front[1]}; Layers{1}; Recombine; };
wedges[] = Extrude {0, 0, 1} { Surface{back[1]}; Layers{1}; Recombine; };
Extrude {0, 0, 1} { Surface{wedges[0]}; }
Physical Volume("soil") = Volume{:};
Physical Surface("base") = {front[1], back[1]};
Mesh.ElementOrder = 2;
