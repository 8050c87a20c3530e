// Runs a grid on one host thread: a block at a time, and each of its threads as a fibre.
//
// A fibre runs until it reaches a barrier, a warp function or, at random, an atomic. Blocks and
// fibres run in random order, so code that assumes lockstep or lacks a barrier gives wrong results.

#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

struct Index {
    unsigned x;
};

extern "C" {
Index threadIdx, blockIdx, blockDim, gridDim;
}

namespace {

constexpr unsigned MAX_THREADS = 1024, STACK_BYTES = 1 << 16;

struct Warp {
    unsigned n_arrived, round;
    unsigned long long values[2][32];  // a fast lane may write its next value while others read
};

jmp_buf launcher, fibres[MAX_THREADS];
Warp warps[MAX_THREADS / 32];
unsigned ready[MAX_THREADS], n_ready, n_fibres, n_finished, n_at_barrier;
unsigned window;  // the next fibre is one of the last `window` ready; if small, a warp runs ahead
unsigned long long random_state;
const char* error;
void (*thread_body)(void**);
void** thread_parameters;

unsigned random_below(unsigned limit) {
    random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
    return (random_state >> 32) * limit >> 32;
}

void make_ready(unsigned first, unsigned count) {
    for (unsigned thread = first; thread < first + count; ++thread) ready[n_ready++] = thread;
}

[[noreturn]] void resume_any() {
    if (n_ready == 0 || error) _longjmp(launcher, 1);
    const unsigned position = n_ready - 1 - random_below(n_ready < window ? n_ready : window);
    threadIdx.x = ready[position];
    ready[position] = ready[--n_ready];
    _longjmp(fibres[threadIdx.x], 1);
}

void suspend_fibre() {
    if (!_setjmp(fibres[threadIdx.x])) resume_any();
}

// ucontext makes a system call at each switch, so it only gives each fibre its stack.
void run_fibre() {
    if (!_setjmp(fibres[n_fibres++])) _longjmp(launcher, 1);
    while (true) {
        thread_body(thread_parameters);
        ++n_finished;
        suspend_fibre();
    }
}

void add_fibre() {
    static char stacks[MAX_THREADS][STACK_BYTES + 320];  // offset, or all share one cache set
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stacks[n_fibres], 0, sizeof stacks[0]};
    context.uc_link = nullptr;
    makecontext(&context, run_fibre, 0);
    if (!_setjmp(launcher)) setcontext(&context);
}

void run_block() {
    memset(warps, 0, blockDim.x / 32 * sizeof(Warp));
    n_ready = n_finished = n_at_barrier = 0;
    window = random_below(2) ? MAX_THREADS : 4;
    make_ready(0, blockDim.x);
    if (!_setjmp(launcher)) resume_any();
    if (!error && n_finished < blockDim.x) error = "some threads never reached a barrier";
}

}  // namespace

extern "C" {

void seed_scheduler(unsigned seed) { random_state = seed; }

void __syncthreads() {
    if (++n_at_barrier == blockDim.x) {
        n_at_barrier = 0;
        make_ready(0, blockDim.x);
    }
    suspend_fibre();
}

const unsigned long long* exchange_in_warp(unsigned mask, unsigned long long value) {
    if (mask != ~0u) error = "the mask of a warp function must name all 32 lanes";
    Warp& warp = warps[threadIdx.x / 32];
    unsigned long long* values = warp.values[warp.round % 2];
    values[threadIdx.x % 32] = value;
    if (++warp.n_arrived == 32) {
        warp.n_arrived = 0;
        ++warp.round;
        make_ready(threadIdx.x / 32 * 32, 32);
    }
    suspend_fibre();
    return values;
}

void maybe_yield() {
    if (random_below(4) > 0) return;
    make_ready(threadIdx.x, 1);
    suspend_fibre();
}

// Returns an error message, or null.
const char* run_grid(void (*thread)(void**), void** parameters, unsigned n_blocks,
                     unsigned n_threads, char* shared, char* shared_end) {
    thread_body = thread, thread_parameters = parameters;
    gridDim.x = n_blocks, blockDim.x = n_threads;
    while (n_fibres < n_threads) add_fibre();
    error = nullptr;
    const unsigned first = random_below(n_blocks), backwards = random_below(2);
    for (unsigned step = 0; step < n_blocks && !error; ++step) {
        blockIdx.x = (first + (backwards ? n_blocks - step : step)) % n_blocks;
        if (shared) memset(shared, 0xA5, shared_end - shared);
        run_block();
    }
    if (error) n_fibres = 0;  // some are blocked inside the kernel
    return error;
}
}
