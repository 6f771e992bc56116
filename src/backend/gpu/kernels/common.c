// What every kernel shares. The files in this folder are in the C that CUDA and OpenCL have in common, and each
// driver's dialect file supplies the rest. The constants and structs come from shared.rs and launches.rs.
//
// A warp is LANES consecutive threads of a block. Nothing here takes them to run in step.
// The only fused operations are the fma() calls, as on the CPU.

#define LANE (THREAD % LANES)

// This thread's number among all those of a launch.
INLINE i64 thread_number(void) { return BLOCK * (i64)BLOCK_THREADS + THREAD; }

INLINE u64 size_bits(double x) { return bits_of(x) & ~((u64)1 << 63); }

// The column that i stands for, or -1 beyond an edge.
INLINE int wrap(i64 i, i64 columns, bool periodic) {
    if (i >= 0 && i < columns) return i;
    if (!periodic) return -1;
    const unsigned past = (unsigned)(i < 0 ? -1 - i : i) % (unsigned)columns;
    return i < 0 ? columns - 1 - past : past;
}

// One axis of a coarsening, as in transfer.rs.
INLINE i64 periods(const Halving *axis, i64 index, i64 len) {
    if (!axis->periodic || (index >= 0 && index < len)) return 0;
    return (index - (index < 0) * (len - 1)) / len;
}

INLINE i64 child(const Halving *axis, i64 index) {
    const i64 whole = periods(axis, index, axis->coarse);
    return whole * axis->fine + (index - whole * axis->coarse) * ((i64)1 << axis->halved);
}

INLINE i64 parent(const Halving *axis, i64 index) {
    const i64 whole = periods(axis, index, axis->fine);
    return whole * axis->coarse + ((index - whole * axis->fine) >> axis->halved);
}

// Whether row j lies between two rows of the coarser grid.
INLINE bool is_fine_row(const Halving *y, i64 j) { return child(y, parent(y, j)) != j; }

// The Entry of a row, in one load.
INLINE uint2 entry_of(const Packed *planes, i64 j) {
    const unsigned row = min((unsigned)(j - planes->first), (unsigned)planes->rows);
    return READ((GLOBAL const uint2 *)planes->entries + row);
}

// Where the nodes of one row lie in the first of some planes, as in packing.rs.
typedef struct {
    GLOBAL double *start;
    GLOBAL const unsigned *places;
} PackedRow;

INLINE PackedRow row_of_entry(const Packed *planes, uint2 entry) {
    PackedRow row;
    row.start = planes->values + (u64)entry.x * GAP;
    row.places = planes->places + (u64)entry.y * (unsigned)planes->segments;
    return row;
}

INLINE PackedRow packed_row(const Packed *planes, i64 j) { return row_of_entry(planes, entry_of(planes, j)); }

INLINE GLOBAL double *in_row(PackedRow row, unsigned i) {
    return row.start + (READ(row.places + i / SEGMENT) * GAP + i % SEGMENT);
}

// Where a node lies in the first of some planes. Column -1 stands for one beyond an edge, and so for the zero with
// which every plane starts. It has no branch, so that many such reads can be in flight together.
INLINE GLOBAL const double *locate_in(const Packed *planes, PackedRow row, int i) {
    GLOBAL double *inside = in_row(row, max(i, 0));
    return i < 0 ? planes->values : inside;
}

INLINE GLOBAL const double *locate(const Packed *planes, int i, i64 j) {
    return locate_in(planes, packed_row(planes, j), i);
}

INLINE double value_at(const Packed *planes, int plane, int i, i64 j) {
    return READ(locate(planes, i, j) + plane * planes->len);
}

// The node of a canvas that this thread fills.
typedef struct {
    bool exists;
    i64 band;
    int i;
    i64 j;
    GLOBAL double *value;
} StoredNode;

INLINE StoredNode stored_node(const Canvas *canvas) {
    const unsigned warps = BLOCK_THREADS / LANES;
    const unsigned across = ((unsigned)(canvas->end_segment - canvas->first_segment) + warps - 1) / warps;
    const i64 segment = canvas->first_segment + BLOCK % across * warps + THREAD / LANES;
    const i64 i = segment * SEGMENT + LANE;
    StoredNode node = {false, canvas->first_band + BLOCK / across, (int)i, 0, canvas->planes.values};
    if (segment >= canvas->end_segment || i >= canvas->columns) return node;

    node.j = READ(canvas->rows + node.band);
    const PackedRow row = packed_row(&canvas->planes, node.j);
    const bool is_repeat =
        segment > canvas->first_segment && READ(row.places + segment) == READ(row.places + segment - 1);
    node.exists = !is_repeat;
    node.value = in_row(row, i);
    return node;
}

// A node of a field: its column, its row, and its offset from the field's origin.
typedef struct {
    int i;
    i64 j;
    i64 at;
} Node;

INLINE Node node_at(const Layout *layout, int i, i64 j) {
    const Node node = {i, j, j * layout->pitch + i};
    return node;
}

// Evaluates `visit` with each `node` of a layout. A block takes BLOCK_THREADS columns of BAND rows.
#define EACH_NODE(layout, visit)                                                                   \
    do {                                                                                           \
        const unsigned across = ((unsigned)(layout).columns + BLOCK_THREADS - 1) / BLOCK_THREADS;  \
        const i64 column = BLOCK % across * (i64)BLOCK_THREADS + THREAD;                           \
        const i64 lowest = (layout).first + BLOCK / across * (i64)BAND;                            \
        if (column >= (layout).columns) break;                                                     \
        if (lowest + BAND <= (layout).end) {                                                       \
            _Pragma("unroll") for (int r = 0; r < BAND; r++) {                                     \
                const Node node = node_at(&(layout), column, lowest + r);                          \
                visit;                                                                             \
            }                                                                                      \
        } else {                                                                                   \
            _Pragma("unroll 1") for (i64 j = lowest; j < (layout).end; j++) {                      \
                const Node node = node_at(&(layout), column, j);                                   \
                visit;                                                                             \
            }                                                                                      \
        }                                                                                          \
    } while (0)
