// The flow of water between corners, with a thread for each. Part of `matrix.cu`; twin of
// `src/backend/cpu/seepage.rs`, which gives the reasons, and of `drain` in `porous.rs` there.

constexpr double DAMP = 0.25, LEAK = 1e-14;

struct SeepNode {
    double head, height, drop, free, storing;
};

// A flow from one corner to another for a unit conductance, and its derivatives by their heads.
struct EdgeFlow {
    double flow, by_own, by_other;
};

INLINE EdgeFlow along_edge(const SeepNode &own, const SeepNode &other) {
    double floor = fmin(own.height, other.height), rise = fabs(own.height - other.height);
    double fall = fmax(own.head, floor) - fmax(other.head, floor), depth = fmax(fmax(own.head, other.head) - floor, 0.0);
    double share = 1.0, gain = 0.0;
    if (depth < rise) {
        share = DAMP + (1.0 - DAMP) * (depth / rise) * (depth / rise);
        gain = 2.0 * (1.0 - DAMP) * depth / (rise * rise);
    }
    EdgeFlow edge = {share * fall, own.head >= floor ? share : 0.0, other.head >= floor ? -share : 0.0};
    (other.head > own.head ? edge.by_other : edge.by_own) += gain * fall;
    return edge;
}

// How wet a corner is, and the derivative of that by its head.
INLINE Array<double, 2> wetness(const SeepNode &node) {
    double depth = node.height - node.head;
    if (depth <= 0.0) return {1.0, 0.0};
    if (depth < node.drop) return {1.0 - depth / node.drop, 1.0 / node.drop};
    return {0.0, 0.0};
}

INLINE EdgeFlow faded(EdgeFlow edge, const SeepNode &own, const SeepNode &other) {
    Array<double, 2> a = wetness(own), b = wetness(other);
    return {a[0] * b[0] * edge.flow, b[0] * (a[0] * edge.by_own + a[1] * edge.flow),
            a[0] * (b[0] * edge.by_other + b[1] * edge.flow)};
}

KERNEL seep(const SeepNode *nodes, Array<double, 2> *flows, double *jacobian, const Matrix conductance) {
    Count row = thread_number();
    if (row >= conductance.rows) return;
    SeepNode own = nodes[row];
    double outflow = 0.0, bearing = 0.0, diagonal = 0.0, whole = 0.0;
    Index end = conductance.offsets[row + 1], place = end;
    for (Index entry = conductance.offsets[row]; entry < end; entry++) {
        double edge = -conductance.values[entry][0][0];
        if (conductance.columns[entry] == row) {
            whole = -edge, place = entry;
            continue;
        }
        SeepNode other = nodes[conductance.columns[entry]];
        EdgeFlow found = edge < 0.0 ? faded(along_edge(own, other), own, other) : along_edge(own, other);
        outflow += edge * found.flow, diagonal += edge * found.by_own;
        bearing += fmax(edge * fmin(found.by_own, -found.by_other), 0.0);
        jacobian[entry] = edge * found.by_other * own.free * other.free;
    }
    diagonal += own.storing;
    bool is_live = own.free > 0.0 && diagonal > 0.0;
    if (place < end) jacobian[place] = is_live ? diagonal + LEAK * whole : whole > 0.0 ? whole : 1.0;
    flows[row] = {outflow, bearing};
}

KERNEL drain(double span, double lumping, const double *mass, const double *unseen, const double *storage, const double *free, double *block,
             double *schur, const Matrix conductance) {
    Count row = thread_number();
    if (row >= conductance.rows) return;
    double diagonal = storage[row];
    Index end = conductance.offsets[row + 1], place = end;
    for (Index entry = conductance.offsets[row]; entry < end; entry++) {
        Index column = conductance.columns[entry];
        if (column == row) {
            place = entry;
            continue;
        }
        double flow = span * conductance.values[entry][0][0];
        double value = flow + unseen[entry] - lumping * fmax(mass[entry] + fmin(flow, 0.0), 0.0);
        block[entry] = value, diagonal -= value;
        schur[entry] = free[row] * free[column] > 0.0 ? value + mass[entry] - unseen[entry] : 0.0;
    }
    if (place < end) block[place] = diagonal, schur[place] = free[row] > 0.0 ? diagonal + mass[place] - unseen[place] : 1.0;
}
