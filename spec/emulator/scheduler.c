/* Runs a grid: several blocks at once, at uneven paces, with their warps in a random order. */
#undef _FORTIFY_SOURCE /* its siglongjmp refuses to change stacks */

#include "emulator.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>

enum {
  WARP = EMULATED_WARP_SIZE,
  MAX_RESIDENT_BLOCKS = 64,
  MAX_RESIDENT_THREADS = 16384, /* each takes two of the 65,530 mappings that Linux allows */
  BARRIERS_FOR_A_STALL = 16,
  STALL_SLEEPS = 1 << 15,
  IDLE_SLEEP_LIMIT = 1 << 23 /* sleeps in a row, with no barrier passed and no thread ended */
};

typedef enum thread_state { READY, AT_COLLECTIVE, AT_BARRIER, EXITED } thread_state;

typedef struct thread {
  fiber *fiber; /* kept from launch to launch */
  thread_state state;
  int line;
  unsigned word;
} thread;

typedef struct block {
  unsigned index, pace;
  unsigned alive, at_barrier; /* threads */
  int barrier_line;
  fenced shared;
  thread threads[MAX_BLOCK_THREADS];
  emulated_meeting meetings[MAX_BLOCK_THREADS / WARP];
} block;

static block blocks[MAX_RESIDENT_BLOCKS];
static emulated_machine machine;
static const grid *current_grid;
static block *current_block;
static block *stalled; /* until the others have gone as far as they can without it */
static thread *current_thread;
static unsigned idle_sleeps;
static uint64_t random_state;

static unsigned random_below(unsigned limit) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return (unsigned)((random_state >> 32) * limit >> 32);
}

/* ---- Failing ---- */

static sigjmp_buf abandoned;
static CUresult failure;
static _Thread_local bool launching;

_Noreturn static void abandon(CUresult result, const char *reason) {
  failure = misuse(result, "block %u, thread %u, last waiting at line %d: %s", machine.block.x,
                   machine.thread.x, current_thread->line, reason);
  siglongjmp(abandoned, 1);
}

static void on_signal(int number, siginfo_t *details, void *context) {
  (void)context;
  if (!launching) { /* another thread of the host has crashed: let it */
    signal(number, SIG_DFL);
  } else if (number == SIGFPE) {
    abandon(CUDA_ERROR_LAUNCH_FAILED, "an integer division by zero, or one that overflows");
  } else if (number != SIGSEGV) {
    abandon(CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned access");
  } else if (!open_allocation(details->si_addr)) {
    abandon(CUDA_ERROR_ILLEGAL_ADDRESS, "an access outside global, shared and local memory");
  }
}

/* ---- What threads call ---- */

static void wait_as(thread_state state, int line) {
  current_thread->state = state;
  current_thread->line = line;
  fiber_yield();
}

static void meet_block(int line) { wait_as(AT_BARRIER, line); }

static const emulated_meeting *meet_warp(unsigned mask, unsigned word, int line) {
  if (mask != ~0U) abandon(CUDA_ERROR_NOT_SUPPORTED, "only full masks are emulated");
  current_thread->word = word;
  wait_as(AT_COLLECTIVE, line);
  return &current_block->meetings[machine.thread.x / WARP];
}

static void sleep_thread(void) {
  if (++idle_sleeps > IDLE_SLEEP_LIMIT)
    abandon(CUDA_ERROR_LAUNCH_TIMEOUT, "a deadlock: it polls for something that never comes");
  fiber_yield();
}

static void thread_body(void) {
  for (;;) {
    current_grid->kernel->run(&machine, current_grid->job);
    wait_as(EXITED, 0);
  }
}

/* ---- Scheduling ---- */

static void step_thread(block *self, unsigned index) {
  thread *stepped = current_thread = &self->threads[index];
  machine.thread.x = index;
  fiber_resume(stepped->fiber);
  if (stepped->state == EXITED) {
    self->alive--;
    idle_sleeps = 0;
  } else if (stepped->state == AT_BARRIER) {
    if (self->at_barrier++ > 0 && stepped->line != self->barrier_line)
      abandon(CUDA_ERROR_LAUNCH_FAILED, "the block has diverged: others wait at another barrier");
    self->barrier_line = stepped->line;
  }
}

static void complete_collective(thread *lanes, unsigned count, emulated_meeting *meeting) {
  const thread *first = NULL;
  for (unsigned lane = 0; lane < count; lane++) {
    if (lanes[lane].state == READY) return;
    if (lanes[lane].state == AT_COLLECTIVE && !first) first = &lanes[lane];
  }
  if (!first) return;
  memset(meeting->words, GARBAGE, sizeof meeting->words);
  meeting->present = 0;
  for (unsigned lane = 0; lane < count; lane++) {
    if (lanes[lane].state == EXITED) continue;
    if (lanes[lane].state == AT_BARRIER || lanes[lane].line != first->line)
      abandon(CUDA_ERROR_LAUNCH_FAILED, "the warp has diverged at a collective");
    meeting->words[lane] = lanes[lane].word;
    meeting->present |= 1U << lane;
    lanes[lane].state = READY;
  }
}

/* Runs each ready lane until it next waits. Returns whether there was any. */
static bool step_warp(block *self, unsigned warp) {
  unsigned first = warp * WARP, rest = current_grid->threads - first;
  unsigned count = rest < WARP ? rest : WARP, shuffle = random_below(WARP);
  bool stepped = false;
  for (unsigned turn = 0; turn < WARP; turn++) {
    unsigned lane = turn ^ shuffle;
    if (lane >= count || self->threads[first + lane].state != READY) continue;
    step_thread(self, first + lane);
    stepped = true;
  }
  if (stepped) complete_collective(&self->threads[first], count, &self->meetings[warp]);
  return stepped;
}

static void complete_barrier(block *self) {
  if (self->at_barrier < self->alive) return;
  for (unsigned i = 0; i < current_grid->threads; i++)
    if (self->threads[i].state == AT_BARRIER) self->threads[i].state = READY;
  self->at_barrier = 0;
  idle_sleeps = 0;
  if (!stalled && self->alive > 0 && random_below(BARRIERS_FOR_A_STALL) == 0) stalled = self;
}

/* A block's turn ends early if it polls, since it is then waiting for another. */
static void step_block(block *self) {
  current_block = self;
  machine.block.x = self->index;
  machine.shared_memory = self->shared.data;
  unsigned warps = (current_grid->threads + WARP - 1) / WARP;
  for (unsigned turn = 0; turn < self->pace && self->alive > 0; turn++) {
    unsigned warp = random_below(warps), sleeps_before = idle_sleeps;
    while (!step_warp(self, warp)) warp = warp + 1 < warps ? warp + 1 : 0;
    complete_barrier(self);
    if (idle_sleeps > sleeps_before || stalled == self) break;
  }
  if (self->alive == 0 && !fenced_intact(&self->shared))
    abandon(CUDA_ERROR_ILLEGAL_ADDRESS, "the block wrote outside its shared memory");
}

static void start_block(block *self, unsigned index) {
  self->index = index;
  self->pace = 1U << random_below(8);
  self->alive = current_grid->threads;
  self->at_barrier = 0;
  memset(self->shared.data, GARBAGE, self->shared.size);
  for (unsigned i = 0; i < current_grid->threads; i++) self->threads[i].state = READY;
}

static void run_blocks(unsigned resident) {
  unsigned started = 0, finished = 0;
  for (; started < resident; started++) start_block(&blocks[started], started);
  while (finished < current_grid->blocks) {
    block *chosen = &blocks[random_below(resident)];
    if (idle_sleeps > STALL_SLEEPS || started - finished == 1) stalled = NULL;
    if (chosen->alive == 0 || chosen == stalled) continue;
    step_block(chosen);
    if (chosen->alive > 0) continue;
    finished++;
    if (started < current_grid->blocks) start_block(chosen, started++);
  }
}

/* ---- A launch ---- */

static bool equip_block(block *self) {
  for (unsigned i = 0; i < current_grid->threads; i++) {
    thread *each = &self->threads[i];
    if (each->fiber && each->state == EXITED) continue;
    if (!each->fiber) each->fiber = fiber_create();
    if (!each->fiber) return false;
    fiber_reset(each->fiber, thread_body); /* it is new, or its launch was abandoned */
  }
  return fenced_create(current_grid->shared_bytes, 128, &self->shared);
}

static void run_blocks_watched(unsigned resident) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE};
  enum { SIGNAL_COUNT = sizeof signals / sizeof *signals };
  static char handler_stack[1 << 17];
  stack_t stack = {.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, old_stack;
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  struct sigaction old_actions[SIGNAL_COUNT];

  sigaltstack(&stack, &old_stack);
  for (int i = 0; i < SIGNAL_COUNT; i++) sigaction(signals[i], &action, &old_actions[i]);
  launching = true;
  if (!sigsetjmp(abandoned, 1)) run_blocks(resident);
  launching = false;
  for (int i = 0; i < SIGNAL_COUNT; i++) sigaction(signals[i], &old_actions[i], NULL);
  sigaltstack(&old_stack, NULL);
}

CUresult run_grid(const grid *launched) {
  if (!random_state) random_state = setting("MS_EMULATOR_SEED", 1);
  unsigned resident = setting("MS_EMULATOR_BLOCKS", 4L << 2 * random_below(3));
  if (resident > MAX_RESIDENT_BLOCKS) resident = MAX_RESIDENT_BLOCKS;
  if (resident > launched->blocks) resident = launched->blocks;
  if (resident * launched->threads > MAX_RESIDENT_THREADS)
    resident = MAX_RESIDENT_THREADS / launched->threads;
  current_grid = launched;
  machine = (emulated_machine){.block_size = {launched->threads},
                               .grid_size = {launched->blocks},
                               .meet_block = meet_block,
                               .meet_warp = meet_warp,
                               .sleep = sleep_thread};
  idle_sleeps = 0;
  stalled = NULL;
  failure = CUDA_SUCCESS;
  for (unsigned i = 0; i < resident; i++)
    if (!equip_block(&blocks[i])) failure = CUDA_ERROR_OUT_OF_MEMORY;
  if (failure == CUDA_SUCCESS) run_blocks_watched(resident);
  for (unsigned i = 0; i < resident; i++) fenced_destroy(&blocks[i].shared);
  if (!close_allocations())
    failure = misuse(CUDA_ERROR_ILLEGAL_ADDRESS, "a kernel wrote just outside an allocation");
  return failure;
}
