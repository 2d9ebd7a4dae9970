// What the kernels of a block of solid cells share. `src/backend/cuda/body.rs` fills it in.
#pragma once
#include "kinematics.cuh"
#include "law/limiter.cuh"
#include "threads.cuh"

constexpr int THREADS = 128;
static_assert(!LIMITED || (POINTS == LIMITED_POINTS && DIM == 3 && MODES == 0), "only tet10 has a limiter");

// What `point_tangents` leaves of each cell for `add_tangents`.
struct PointData {
    double tangent[COMPONENTS][COMPONENTS][POINTS];
    double inverse[DIM][DIM][POINTS];
    double weights[POINTS], curvatures[POINTS];
#if LIMITED
    Relief relief;
    double blend;
#endif
};
