// A matrix in block CSR form, with blocks of N rows.
#pragma once
#include "block.cuh"
#include "threads.cuh"

template <int N> struct BlockRows {
    Count rows;
    const Index *offsets, *columns;
    Block<N> *values;

    // The entry of `row` at `column`, or the row's end.
    INLINE Index find(Index row, Index column) const {
        Index low = offsets[row], end = offsets[row + 1], high = end;
        while (low < high) {
            Index middle = low + (high - low) / 2;
            if (columns[middle] < column) low = middle + 1;
            else high = middle;
        }
        return low < end && columns[low] == column ? low : end;
    }

    INLINE Index row_of(Index entry) const {
        Index low = 0, high = rows;
        while (high - low > 1) {
            Index middle = low + (high - low) / 2;
            if (offsets[middle] <= entry) low = middle;
            else high = middle;
        }
        return low;
    }
};
