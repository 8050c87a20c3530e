// The part of CUDA C++ that the kernels use, for a host compiler. scheduler.cpp runs the threads.

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
// One block runs at a time. The section lets a launch poison shared memory.
#define __shared__ static __attribute__((section("shared_memory")))

struct Index {
    unsigned x;
};

extern "C" {
extern Index threadIdx, blockIdx, blockDim, gridDim;
extern char __start_shared_memory[] __attribute__((weak, visibility("hidden")));
extern char __stop_shared_memory[] __attribute__((weak, visibility("hidden")));

void __syncthreads();
// Waits for the whole warp, and returns the value that each lane passed.
const unsigned long long* exchange_in_warp(unsigned mask, unsigned long long value);
// Yields to the block's other threads with probability 1/4.
void maybe_yield();
const char* run_grid(void (*thread)(void**), void** parameters, unsigned n_blocks,
                     unsigned n_threads, char* shared, char* shared_end);

double ceil(double), floor(double), rint(double), sqrt(double), fabs(double), log(double);
double exp(double), log1p(double), fmin(double, double), fmax(double, double);
double trunc(double), ldexp(double, int), frexp(double, int*);
}

template <class To, class From> To bit_cast(From value) {
    To result = 0;
    __builtin_memcpy(&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return result;
}

inline long long __double_as_longlong(double value) { return bit_cast<long long>(value); }
inline double __longlong_as_double(long long bits) { return bit_cast<double>(bits); }
inline int __float_as_int(float value) { return bit_cast<int>(value); }
inline float __int_as_float(int bits) { return bit_cast<float>(bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

inline void __syncwarp(unsigned mask = ~0u) { exchange_in_warp(mask, 0); }

template <class T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
    const int first = threadIdx.x % 32 / width * width;
    const unsigned long long* values = exchange_in_warp(mask, bit_cast<unsigned long long>(value));
    return bit_cast<T>(values[first + lane % width]);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits) {
    return __shfl_sync(mask, value, threadIdx.x % 32 ^ bits);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, int step, int width = 32) {
    const int lane = threadIdx.x % width;
    return __shfl_sync(mask, value, lane + step < width ? lane + step : lane, width);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, int step, int width = 32) {
    const int lane = threadIdx.x % width;
    return __shfl_sync(mask, value, lane >= step ? lane - step : lane, width);
}

inline unsigned match_lanes(const unsigned long long* values, unsigned long long expected) {
    unsigned lanes = 0;
    for (int lane = 0; lane < 32; ++lane) lanes |= unsigned(values[lane] == expected) << lane;
    return lanes;
}
inline unsigned __ballot_sync(unsigned mask, bool vote) {
    return match_lanes(exchange_in_warp(mask, vote), 1);
}
inline unsigned __match_any_sync(unsigned mask, unsigned long long value) {
    return match_lanes(exchange_in_warp(mask, value), value);
}

template <class T, class Change> T update_atomically(T* address, Change change) {
    maybe_yield();
    const T old = *address;
    *address = change(old);
    return old;
}
template <class T, class U> T atomicAdd(T* address, U value) {
    return update_atomically(address, [=](T old) { return old + T(value); });
}
template <class T, class U> T atomicMin(T* address, U value) {
    return update_atomically(address, [=](T old) { return T(value) < old ? T(value) : old; });
}
template <class T, class U> T atomicMax(T* address, U value) {
    return update_atomically(address, [=](T old) { return T(value) > old ? T(value) : old; });
}
template <class T, class U> T atomicExch(T* address, U value) {
    return update_atomically(address, [=](T) { return T(value); });
}
template <class T, class U, class V> T atomicCAS(T* address, U expected, V value) {
    return update_atomically(address, [=](T old) { return old == T(expected) ? T(value) : old; });
}

// Like cuLaunchKernel, a launch gets the address of each parameter's bytes.
template <class... Parameters> void unpack(void (*kernel)(Parameters...), void** bytes) {
    struct OrderedCall {
        OrderedCall(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
    };
    OrderedCall{kernel, *static_cast<Parameters*>(*bytes++)...};
}

#define LAUNCHER(kernel)                                                                    \
    extern "C" const char* launch_##kernel(void** bytes, unsigned blocks, unsigned threads) { \
        return run_grid([](void** bytes) { unpack(kernel, bytes); }, bytes, blocks, threads,  \
                        __start_shared_memory, __stop_shared_memory);                         \
    }
