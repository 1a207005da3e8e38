// The device's side of the protocol that Mailboxes.java describes.

#define HEDDLE_LOW(word) ((int) (word))
#define HEDDLE_HIGH(word) ((int) ((word) >> 32))

HEDDLE_BODY heddle_triple heddle_unflatten(uint index, heddle_triple size) {
  heddle_triple at = {(int) index, 0, 0};
  if (index >= (uint) size.heddle_x) {
    uint row = index / size.heddle_x;
    at.heddle_x = (int) (index % size.heddle_x);
    at.heddle_y = (int) (row % size.heddle_y);
    at.heddle_z = (int) (row / size.heddle_y);
  }
  return at;
}

#define HEDDLE_VOLUME(size) ((uint) (size.heddle_x * size.heddle_y * size.heddle_z))

// A worker's blocks share out the task's blocks.
#define HEDDLE_EACH_BLOCK(work)                                                              \
  for (uint heddle_b = heddle_member; heddle_b < HEDDLE_VOLUME(heddle_at.heddle_blocks);     \
       heddle_b += heddle_members) {                                                         \
    heddle_at.heddle_block = heddle_unflatten(heddle_b, heddle_at.heddle_blocks);            \
    work                                                                                     \
  }

// Threads that meet at barriers are real ones: the host has started blocks of the task's size.
#define HEDDLE_TOGETHER(call)                                                                \
  heddle_at.heddle_thread = heddle_unflatten(HEDDLE_THREAD(x, 0), heddle_at.heddle_threads); \
  HEDDLE_EACH_BLOCK(call; BARRIER();)

// Independent threads are turns of a loop, which on a CPU has a shape that vectorises.
#if WARP_SIZE == 1
#define HEDDLE_APART(call)                                                                   \
  HEDDLE_EACH_BLOCK(                                                                         \
    for (THREAD_Z = 0; THREAD_Z < THREADS_Z; THREAD_Z++)                                     \
      for (THREAD_Y = 0; THREAD_Y < THREADS_Y; THREAD_Y++)                                   \
        for (THREAD_X = HEDDLE_THREAD(x, 0); THREAD_X < THREADS_X;                           \
             THREAD_X += HEDDLE_THREADS(x, 0))                                               \
          call;)
#else
#define HEDDLE_APART(call)                                                                   \
  HEDDLE_EACH_BLOCK(                                                                         \
    for (uint heddle_t = HEDDLE_THREAD(x, 0);                                                \
         heddle_t < HEDDLE_VOLUME(heddle_at.heddle_threads);                                 \
         heddle_t += HEDDLE_THREADS(x, 0)) {                                                 \
      heddle_at.heddle_thread = heddle_unflatten(heddle_t, heddle_at.heddle_threads);        \
      call;                                                                                  \
    })
#endif

HEDDLE_BODY heddle_position heddle_grid(LOCAL const long* task) {
  heddle_position at = {{0, 0, 0},
                        {HEDDLE_HIGH(task[2]), HEDDLE_LOW(task[3]), HEDDLE_HIGH(task[3])},
                        {0, 0, 0},
                        {HEDDLE_LOW(task[1]), HEDDLE_HIGH(task[1]), HEDDLE_LOW(task[2])}};
  return at;
}

// Waits for a ticket and returns the word after it, or 0 if the block should leave.
HEDDLE_BODY uint heddle_await(GLOBAL uint* stop, GLOBAL uint* slot, uint ticket, int patience) {
  for (int polls = 1; HEDDLE_PEEK(slot) != ticket; polls++) {
    if (polls % 8 == 0 && (polls >= patience || HEDDLE_PEEK(stop) != 0)) return 0;
  }
  // The acquire also drops cached lines that copies or other blocks have since written over.
  return HEDDLE_ACQUIRE(slot) == ticket ? HEDDLE_PEEK(slot + 1) : 0;
}

// Clears buffers, each given by its address and its words, with all of the block's threads.
HEDDLE_BODY void heddle_clear(volatile GLOBAL long* buffers, uint count) {
  for (uint b = 0; b < count; b++) {
    GLOBAL long* words = (GLOBAL long*) buffers[2 * b];
    const long length = buffers[2 * b + 1];
    if (HEDDLE_THREADS(x, 0) == 1) {
      // In this shape it becomes a CPU's memset.
      for (long i = 0; i < length; i++) words[i] = 0;
    } else {
      for (long i = HEDDLE_THREAD(x, 0); i < length; i += HEDDLE_THREADS(x, 0)) words[i] = 0;
    }
  }
}

//KERNELS

HEDDLE_ENTRY void heddle_resident(GLOBAL uint* mail, int workers, int patience) {
  HEDDLE_IN_BLOCK heddle_overlay heddle_shared;
  HEDDLE_IN_BLOCK long heddle_task[HEDDLE_SLOT_INTS / 2];
  HEDDLE_IN_BLOCK uint header;
  const int block = HEDDLE_BLOCK(x, 0), blocks = HEDDLE_BLOCKS(x, 0), worker = block % workers;
  const uint heddle_member = block / workers;
  const uint heddle_members = (blocks - worker + workers - 1) / workers;
  GLOBAL uint* report = mail + (1 + block) * HEDDLE_LINE_INTS;
  GLOBAL uint* slots =
      mail + (1 + blocks) * HEDDLE_LINE_INTS + worker * HEDDLE_SLOTS * HEDDLE_SLOT_INTS;

  for (uint done = HEDDLE_PEEK(report);; done++) {
    GLOBAL uint* slot = slots + done % HEDDLE_SLOTS * HEDDLE_SLOT_INTS;
    if (HEDDLE_THREAD(x, 0) == 0) header = heddle_await(mail, slot, done + 1, patience);
    BARRIER();
    const uint kernelAndWords = header;
    if (kernelAndWords == 0) break;
    for (uint i = 1 + HEDDLE_THREAD(x, 0); i < kernelAndWords % 256; i += HEDDLE_THREADS(x, 0)) {
      heddle_task[i] = ((volatile GLOBAL long*) slot)[i];
    }
    heddle_clear((volatile GLOBAL long*) slot + kernelAndWords % 256, kernelAndWords / 256 % 256);
    BARRIER();
    switch (kernelAndWords / 65536) {
//CASES
    }
    // The barrier brings every thread's writes under the first thread's release.
    BARRIER();
    if (HEDDLE_THREAD(x, 0) == 0) HEDDLE_RELEASE(report, done + 1);
  }
  if (HEDDLE_THREAD(x, 0) == 0) HEDDLE_RELEASE(report + 1, 1u);
}
