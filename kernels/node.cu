// Work on the nodes of a body, whatever its elements.
#include "threads.cuh"

using Frame = Array<Vec3, 3>;

// Sums the forces of the cells at each node, in a fixed order. A thread for each component.
// Here and below, the first `nodal` of the `len` entries are those of displacement.
KERNEL sum_forces(Count len, Count nodal, const Index *__restrict__ offsets, const Index *__restrict__ places,
                  const double *__restrict__ cell_forces, double *__restrict__ force) {
    Count unknown = thread_number();
    if (unknown >= nodal) {
        if (unknown < len) force[unknown] = 0.0;
        return;
    }
    double sum = 0.0;
#pragma unroll 4
    for (Index k = offsets[unknown / DIM]; k < offsets[unknown / DIM + 1]; k++) {
        sum += cell_forces[Count(places[k]) * DIM + unknown % DIM];
    }
    force[unknown] = sum;
}

KERNEL rotate(Count len, Count nodal, const Frame *frames, const Index *frame_of_node, Count toward_axes,
              const double *x, double *y) {
    Count unknown = thread_number();
    if (unknown >= nodal) {
        if (unknown < len) y[unknown] = x[unknown];
        return;
    }
    const Frame &frame = frames[frame_of_node[unknown / DIM]];
    int i = unknown % DIM;
    double sum = 0.0;
    EACH(j, DIM) sum += (toward_axes ? frame[j][i] : frame[i][j]) * x[unknown - i + j];
    y[unknown] = sum;
}

// A group of eight threads for each row.
KERNEL clear_rows(Count rows, const Index *offsets, const Index *node_of_row, const unsigned char *dirty,
                  double *values) {
    Group group(8);
    if (group.item >= rows || !dirty[node_of_row[group.item]]) return;
    Count end = Count(offsets[group.item + 1]) * DIM * DIM;
    for (Count k = Count(offsets[group.item]) * DIM * DIM + group.lane; k < end; k += 8) values[k] = 0.0;
}
