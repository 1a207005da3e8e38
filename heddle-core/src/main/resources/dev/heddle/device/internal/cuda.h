// What the portable language needs from CUDA C++.
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
static_assert(sizeof(long) == 8, "Portable kernels need a long of 64 bits");

#define FUNCTION static __device__ inline
#define GLOBAL
#define LOCAL
#define CONSTANT static __device__ const
#define BARRIER() __syncthreads()

#define HEDDLE_ENTRY extern "C" __global__
#define HEDDLE_BODY static __device__ __forceinline__
#define HEDDLE_IN_BLOCK __shared__
#define HEDDLE_THREAD(axis, number) ((int) threadIdx.axis)
#define HEDDLE_THREADS(axis, number) ((int) blockDim.axis)
#define HEDDLE_BLOCK(axis, number) ((int) blockIdx.axis)
#define HEDDLE_BLOCKS(axis, number) ((int) gridDim.axis)
#define HEDDLE_AS_FLOAT(bits) __int_as_float((int) (bits))
#define HEDDLE_AS_DOUBLE(bits) __longlong_as_double(bits)

// Only aligned loads and stores touch host memory: read-modify-write is not atomic over PCIe.
#define HEDDLE_PEEK(p) (*(volatile uint*) (p))

FUNCTION uint HEDDLE_ACQUIRE(uint* p) {
  uint v;
  asm volatile("ld.acquire.sys.u32 %0, [%1];" : "=r"(v) : "l"(p) : "memory");
  return v;
}

FUNCTION void HEDDLE_RELEASE(uint* p, uint v) {
  asm volatile("st.release.sys.u32 [%0], %1;" : : "l"(p), "r"(v) : "memory");
}

FUNCTION void HEDDLE_COUNT_IN(uint* p) {
  asm volatile("red.release.sys.add.u32 [%0], 1;" : : "l"(p) : "memory");
}

#define HEDDLE_CALLED static __device__ __noinline__
#define HEDDLE_BITS_OF(number) __double_as_longlong(number)
#define HEDDLE_EAGER_POLLS 64
#define HEDDLE_NAP() __nanosleep(200)

#define ATOMIC_ADD(p, v) atomicAdd(p, (int) (v))
#define ATOMIC_MIN(p, v) atomicMin(p, (int) (v))
#define ATOMIC_MAX(p, v) atomicMax(p, (int) (v))
#define ATOMIC_EXCHANGE(p, v) atomicExch(p, (int) (v))
#define ATOMIC_CAS(p, expected, v) atomicCAS(p, (int) (expected), (int) (v))

FUNCTION long ATOMIC_ADD_LONG(long* p, long v) {
  return (long) atomicAdd((unsigned long long*) p, (unsigned long long) v);
}

FUNCTION float ATOMIC_ADD_FLOAT(float* p, float v) { return atomicAdd(p, v); }

FUNCTION double ATOMIC_ADD_DOUBLE(double* p, double v) { return atomicAdd(p, v); }
