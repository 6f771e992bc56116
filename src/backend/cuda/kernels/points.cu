// Reading and writing scattered nodes.

extern "C" __global__ void gather(const double *field, const i64 *offsets, double *values, i64 count) {
    const i64 k = blockIdx.x * (i64)blockDim.x + threadIdx.x;
    if (k < count) values[k] = field[offsets[k]];
}

extern "C" __global__ void scatter(double *field, const i64 *offsets, const double *values, i64 count) {
    const i64 k = blockIdx.x * (i64)blockDim.x + threadIdx.x;
    if (k < count) field[offsets[k]] = values[k];
}
