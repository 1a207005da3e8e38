// What the portable language needs from OpenCL C.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
// As in Java, a product is rounded before it is added, except in fma.
#pragma OPENCL FP_CONTRACT OFF

#define FUNCTION static inline
#define GLOBAL __global
#define LOCAL __local
#define CONSTANT __constant
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define HEDDLE_ENTRY __kernel
#define HEDDLE_BODY static inline __attribute__((always_inline))
#define HEDDLE_IN_BLOCK __local
#define HEDDLE_THREAD(axis, number) ((int) get_local_id(number))
#define HEDDLE_THREADS(axis, number) ((int) get_local_size(number))
#define HEDDLE_BLOCK(axis, number) ((int) get_group_id(number))
#define HEDDLE_BLOCKS(axis, number) ((int) get_num_groups(number))
#define HEDDLE_AS_FLOAT(bits) as_float((int) (bits))
#define HEDDLE_AS_DOUBLE(bits) as_double(bits)

#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_all_devices)
#define HEDDLE_SCOPE memory_scope_all_svm_devices
#else
#define HEDDLE_SCOPE memory_scope_device
#endif
#define HEDDLE_PEEK(p) \
  atomic_load_explicit((volatile __global atomic_uint*) (p), memory_order_relaxed, HEDDLE_SCOPE)
#define HEDDLE_ACQUIRE(p) \
  atomic_load_explicit((volatile __global atomic_uint*) (p), memory_order_acquire, HEDDLE_SCOPE)
#define HEDDLE_RELEASE(p, v) \
  atomic_store_explicit((volatile __global atomic_uint*) (p), v, memory_order_release, HEDDLE_SCOPE)
#define HEDDLE_COUNT_IN(p) \
  atomic_fetch_add_explicit((volatile __global atomic_uint*) (p), 1u, memory_order_release, HEDDLE_SCOPE)

// Not static: PoCL 3.1 crashes once a kernel's local variable is propagated into a function.
#define HEDDLE_CALLED __attribute__((noinline))
#ifdef cl_khr_fp64
#define HEDDLE_BITS_OF(number) as_long((double) (number))
#endif

#if defined(__x86_64__) && defined(__linux__)
// A CPU device's block is a thread of this process, and what it waits for may need its core.
#define HEDDLE_EAGER_POLLS 20000
#define HEDDLE_NAP()                                                                          \
  do {                                                                                        \
    long heddle_time[2] = {0, 20000}, heddle_nanosleep = 35;                                  \
    __asm__ volatile("syscall" : "+a"(heddle_nanosleep) : "D"(heddle_time), "S"(0L)           \
                     : "rcx", "r11", "memory");                                               \
  } while (0)
#else
#define HEDDLE_EAGER_POLLS 64
#define HEDDLE_NAP()
#endif

#define ATOMIC_ADD(p, v) atomic_add(p, (int) (v))
#define ATOMIC_MIN(p, v) atomic_min(p, (int) (v))
#define ATOMIC_MAX(p, v) atomic_max(p, (int) (v))
#define ATOMIC_EXCHANGE(p, v) atomic_xchg(p, (int) (v))
#define ATOMIC_CAS(p, expected, v) atomic_cmpxchg(p, (int) (expected), (int) (v))

FUNCTION float ATOMIC_ADD_FLOAT(volatile __global float* p, float v) {
  int seen = as_int(*p), expected;
  do {
    expected = seen;
    seen = atomic_cmpxchg((volatile __global int*) p, expected, as_int(as_float(expected) + v));
  } while (seen != expected);
  return as_float(seen);
}

#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define ATOMIC_ADD_LONG(p, v) atom_add(p, (long) (v))
#ifdef cl_khr_fp64
FUNCTION double ATOMIC_ADD_DOUBLE(volatile __global double* p, double v) {
  long seen = as_long(*p), expected;
  do {
    expected = seen;
    seen = atom_cmpxchg((volatile __global long*) p, expected, as_long(as_double(expected) + v));
  } while (seen != expected);
  return as_double(seen);
}
#endif
#endif
