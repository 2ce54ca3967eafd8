// As much of CUDA, Thrust and cuRAND as a brian2cuda project needs, for a plain C++ compiler.
// A kernel's threads run in turn, so this shows a project's logic, and none of its races.
// "Device" memory is apart from the host's and starts as rubbish, so a missing copy shows.
#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <vector>

#define __CUDACC__
#define CURAND_H_
#define __CUDA_ARCH__ 900
#define __device__
#define __host__
#define __global__
#define __syncthreads()
#define __threadfence()
using std::max;
using std::min;

struct { int x; } threadIdx, blockIdx, blockDim, gridDim;

// The test rewrites kernel<<<blocks, threads>>>(...) as LAUNCH(blocks, threads) kernel(...).
#define LAUNCH(blocks, threads, ...)                                                             \
    for (gridDim.x = blocks, blockDim.x = threads, blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) \
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++)

template <class T, class U> T atomicAdd(T *at, U value) { T old = *at; *at += value; return old; }
template <class T> T atomicOr(T *at, T value) { T old = *at; *at |= value; return old; }
template <class T, class U, class V> T atomicCAS(T *at, U expected, V value) {
    T old = *at;
    if (old == expected) *at = value;
    return old;
}
template <class To, class From> To same_bits(From from) { To to; memcpy(&to, &from, sizeof to); return to; }
#define __float_as_int same_bits<int, float>
#define __int_as_float same_bits<float, int>
#define __double_as_longlong same_bits<long long, double>
#define __longlong_as_double same_bits<double, long long>

enum cudaError { cudaSuccess };
typedef cudaError cudaError_t;
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaLimitMallocHeapSize };
struct cudaDeviceProp {
    int multiProcessorCount = 2, maxThreadsPerBlock = 8, maxThreadsPerMultiProcessor = 8;
    int sharedMemPerBlock = 1024, warpSize = 4;
};
struct cudaFuncAttributes {
    int maxThreadsPerBlock = 8, numRegs = 0, sharedSizeBytes = 0, localSizeBytes = 0, constSizeBytes = 0;
};

#define IGNORED(name, status) template <class... T> auto name(T...) { return status; }
IGNORED(cudaSetDevice, cudaSuccess) IGNORED(cudaGetDeviceProperties, cudaSuccess)
IGNORED(cudaDeviceSetLimit, cudaSuccess) IGNORED(cudaDeviceSynchronize, cudaSuccess)
IGNORED(cudaGetLastError, cudaSuccess) IGNORED(cudaGetErrorString, "")
IGNORED(cudaFuncGetAttributes, cudaSuccess) IGNORED(cudaProfilerStop, cudaSuccess)

cudaError cudaMemGetInfo(size_t *free, size_t *all) { *free = *all = 1 << 30; return cudaSuccess; }
cudaError cudaMalloc(void **at, size_t size) { memset(*at = malloc(size), 0x5a, size); return cudaSuccess; }
cudaError cudaFree(void *at) { free(at); return cudaSuccess; }
cudaError cudaMemset(void *at, int value, size_t size) { memset(at, value, size); return cudaSuccess; }
cudaError cudaMemcpy(void *to, const void *from, size_t size, int) { memcpy(to, from, size); return cudaSuccess; }
template <class T> cudaError cudaMemcpyToSymbol(T &to, const void *from, size_t size) {
    return cudaMemcpy(&to, from, size, 0);
}
template <class... T> cudaError cudaOccupancyMaxPotentialBlockSize(int *grid, int *block, T...) {
    *grid = *block = 8;
    return cudaSuccess;
}
template <class... T> cudaError cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, T...) {
    *blocks = 1;
    return cudaSuccess;
}

enum curandStatus_t {
    CURAND_STATUS_SUCCESS, CURAND_STATUS_ALLOCATION_FAILED, CURAND_STATUS_ARCH_MISMATCH,
    CURAND_STATUS_DOUBLE_PRECISION_REQUIRED, CURAND_STATUS_INITIALIZATION_FAILED,
    CURAND_STATUS_INTERNAL_ERROR, CURAND_STATUS_LAUNCH_FAILURE, CURAND_STATUS_LENGTH_NOT_MULTIPLE,
    CURAND_STATUS_NOT_INITIALIZED, CURAND_STATUS_OUT_OF_RANGE, CURAND_STATUS_PREEXISTING_FAILURE,
    CURAND_STATUS_TYPE_ERROR, CURAND_STATUS_VERSION_MISMATCH, CURAND_RNG_PSEUDO_DEFAULT
};
typedef int curandGenerator_t, curandState;
IGNORED(curandCreateGenerator, CURAND_STATUS_SUCCESS) IGNORED(curandDestroyGenerator, CURAND_STATUS_SUCCESS)
IGNORED(curandSetGeneratorOffset, CURAND_STATUS_SUCCESS) IGNORED(curand_init, 0)
IGNORED(curandGenerateUniform, CURAND_STATUS_SUCCESS) IGNORED(curandGenerateUniformDouble, CURAND_STATUS_SUCCESS)
IGNORED(curandGenerateNormal, CURAND_STATUS_SUCCESS) IGNORED(curandGenerateNormalDouble, CURAND_STATUS_SUCCESS)
IGNORED(curandGeneratePoisson, CURAND_STATUS_SUCCESS)
IGNORED(curandSetPseudoRandomGeneratorSeed, CURAND_STATUS_SUCCESS)

namespace thrust {
template <class T> using host_vector = std::vector<T>;
template <class T> using device_vector = std::vector<T>;
template <class T> T *raw_pointer_cast(T *pointer) { return pointer; }
typedef std::runtime_error system_error;
}
