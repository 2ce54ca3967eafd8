// Where a matrix of all-to-all weights is not zero, in blocks of 16 columns. Receptive fields
// leave most blocks empty. If under one in `share` is filled, the loops pass over the others.
template <int Rows, int Columns> struct _Blocks {
    enum { across = (Columns + 15) / 16, share = 3, room = (Rows + Rows / 16 + 1) * size_t(across) / share + across };
    bool sparse;
    int32_t row_starts[Rows + 1], block_starts[across + 2];
    int32_t columns[room];  // by row: each block's first column
    int32_t rows[room];     // by block
    // If the weights that are not zero are few enough: their rows, by column.
    enum { few = size_t(Rows) * Columns / 16 };
    bool listed;
    int32_t column_starts[Columns + 1], sources[few + 1];

    void scan(const real* weights) {
        int count = 0;
        sparse = false;
        for (int row = 0; row < Rows; row++, weights += Columns) {
            row_starts[row] = count;
            for (int first = 0; first < Columns; first += 16) {
                if (first % 128 == 0 && first + 128 <= Columns && !any<128>(weights + first)) {
                    first += 112;
                    continue;
                }
                columns[count] = first;
                count += first + 16 <= Columns ? any<16>(weights + first) : any<Columns % 16>(weights + first);
            }
            // A full matrix shows within its first rows.
            if (count > (row + Rows / 16 + 1) * size_t(across) / share) return;
        }
        row_starts[Rows] = count;
        for (int block = 0; block < across + 2; block++) block_starts[block] = 0;
        for (int k = 0; k < count; k++) block_starts[columns[k] / 16 + 2]++;
        for (int block = 2; block < across + 2; block++) block_starts[block] += block_starts[block - 1];
        for (int row = 0; row < Rows; row++)
            for (int k = row_starts[row]; k < row_starts[row + 1]; k++) rows[block_starts[columns[k] / 16 + 1]++] = row;
        sparse = true;
    }

    void list(const real* weights) {
        int count = 0;
        listed = false;
        for (int column = 0; sparse && column < Columns; column++) {
            column_starts[column] = count;
            for (int k = block_starts[column / 16]; k < block_starts[column / 16 + 1]; k++) {
                sources[count] = rows[k];
                if ((count += weights[size_t(rows[k]) * Columns + column] != 0) > few) return;
            }
        }
        column_starts[Columns] = count;
        listed = sparse;
    }

    // Whether so many targets are quicker weight by weight than through every filled block.
    bool one_by_one(int targets) const {
        return listed && int64_t(targets) * column_starts[Columns] < 2 * int64_t(Columns) * row_starts[Rows];
    }

    template <int Width> static bool any(const real* weights) {
#ifdef SPIKEWRIGHT_AVX512
        // Without their signs, since a product with a negative number leaves -0.
        if (Width && Width % 16 == 0 && sizeof(real) == 4) {
            _Indices bits = {};
            for (int first = 0; first < Width; first += 16) bits |= *(const _Indices*)(weights + first);
            return __builtin_ia32_ptestmd512(bits, _Indices{} + INT32_MAX, -1);
        }
#endif
        int found = 0;
        for (int lane = 0; lane < Width; lane++) found |= weights[lane] != 0;
        return found;
    }
};
