// The flow of water between corners, with a thread for each. Part of `matrix.cu`; twin of
// `src/backend/cpu/seepage.rs`, which gives the reasons, and of `drain` in `porous.rs` there.

constexpr double DAMP = 0.25, LEAK = 1e-14;

struct SeepNode {
    double head, height, drop, free, wet, storing;
};

// A flow from one corner to another for a unit conductance, and its derivatives by their heads.
struct EdgeFlow {
    double flow, by_own, by_other;
};

// The share of its conductance that an edge has when it is wet to this share of its rise, and the derivative.
INLINE Array<double, 2> conducting(double wet) {
    if (wet < 1.0) return {DAMP + (1.0 - DAMP) * wet * wet, 2.0 * (1.0 - DAMP) * wet};
    return {1.0, 0.0};
}

// The flow down an edge that has this `rise`. `upper` and `lower` are the heads at its ends, above its foot.
INLINE EdgeFlow downward(double upper, double lower, double rise) {
    if (upper >= rise) return {upper - lower, 1.0, -1.0};
    double wet = upper / rise, fall = (upper - lower) / rise;
    if (fall <= 0.0) {
        double end = fmin(lower / rise, 1.0), beyond = fmax(lower - rise, 0.0);
        double mean = DAMP + (1.0 - DAMP) * (wet * wet + wet * end + end * end) / 3.0;
        return {mean * (upper - fmin(lower, rise)) - beyond, conducting(wet)[0], -conducting(end)[0]};
    }
    Array<double, 2> share = conducting(fmax(wet - fall * (1.0 - wet), 0.0));
    double by_lower = share[1] * fall * (1.0 - wet);
    return {share[0] * (upper - lower), share[0] + share[1] * fall * (1.0 + fall) - by_lower, by_lower - share[0]};
}

INLINE EdgeFlow along_edge(const SeepNode &own, const SeepNode &other) {
    double floor = fmin(own.height, other.height), rise = fabs(own.height - other.height);
    double here = fmax(own.head - floor, 0.0), there = fmax(other.head - floor, 0.0);
    bool is_upper = own.height > floor;
    EdgeFlow edge = downward(is_upper ? here : there, is_upper ? there : here, rise);
    if (!is_upper) edge = {-edge.flow, -edge.by_other, -edge.by_own};
    return {edge.flow, own.head >= floor ? edge.by_own : 0.0, other.head >= floor ? edge.by_other : 0.0};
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
        if (edge < 0.0) edge *= own.wet * other.wet;
        EdgeFlow found = along_edge(own, other);
        outflow += edge * found.flow, diagonal += edge * found.by_own;
        bearing += fmax(edge * fmin(found.by_own, -found.by_other), 0.0);
        jacobian[entry] = edge * found.by_other * own.free * other.free;
    }
    diagonal += own.storing;
    bool is_live = own.free > 0.0 && diagonal > 0.0;
    if (place < end) jacobian[place] = is_live ? diagonal + LEAK * whole : whole > 0.0 ? whole : 1.0;
    flows[row] = {outflow, bearing};
}

KERNEL drain(double span, double lumping, const double *mass, const double *unseen, const double *storage,
             const double *free, double *block, double *schur, const Matrix conductance) {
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
    if (place < end)
        block[place] = diagonal, schur[place] = free[row] > 0.0 ? diagonal + mass[place] - unseen[place] : 1.0;
}
