// Opens the GPU and does nothing. No program that uses CUDA can start sooner.

#include <cstdio>

int main() {
    if (cudaFree(nullptr) != cudaSuccess) return 1;
    puts("{}");
}
