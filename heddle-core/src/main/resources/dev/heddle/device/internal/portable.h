// A kernel's body is an ordinary function that is told where in the grid it is. A launch passes
// the hardware's indices; a resident worker passes those of the block that it stands in for.
typedef struct {
  int heddle_x, heddle_y, heddle_z;
} heddle_triple;

typedef struct {
  heddle_triple heddle_thread, heddle_threads, heddle_block, heddle_blocks;
} heddle_position;

#define HEDDLE_AXES(index) {index(x, 0), index(y, 1), index(z, 2)}

HEDDLE_BODY heddle_position heddle_launched(void) {
  heddle_position at = {HEDDLE_AXES(HEDDLE_THREAD), HEDDLE_AXES(HEDDLE_THREADS),
                        HEDDLE_AXES(HEDDLE_BLOCK), HEDDLE_AXES(HEDDLE_BLOCKS)};
  return at;
}

#define THREAD_X heddle_at.heddle_thread.heddle_x
#define THREADS_X heddle_at.heddle_threads.heddle_x
#define BLOCK_X heddle_at.heddle_block.heddle_x
#define BLOCKS_X heddle_at.heddle_blocks.heddle_x
#define GLOBAL_X ((long) BLOCK_X * THREADS_X + THREAD_X)
#define GLOBAL_THREADS_X ((long) BLOCKS_X * THREADS_X)

#define THREAD_Y heddle_at.heddle_thread.heddle_y
#define THREADS_Y heddle_at.heddle_threads.heddle_y
#define BLOCK_Y heddle_at.heddle_block.heddle_y
#define BLOCKS_Y heddle_at.heddle_blocks.heddle_y
#define GLOBAL_Y ((long) BLOCK_Y * THREADS_Y + THREAD_Y)
#define GLOBAL_THREADS_Y ((long) BLOCKS_Y * THREADS_Y)

#define THREAD_Z heddle_at.heddle_thread.heddle_z
#define THREADS_Z heddle_at.heddle_threads.heddle_z
#define BLOCK_Z heddle_at.heddle_block.heddle_z
#define BLOCKS_Z heddle_at.heddle_blocks.heddle_z
#define GLOBAL_Z ((long) BLOCK_Z * THREADS_Z + THREAD_Z)
#define GLOBAL_THREADS_Z ((long) BLOCKS_Z * THREADS_Z)

#define HEDDLE_RANK ((THREAD_Z * THREADS_Y + THREAD_Y) * THREADS_X + THREAD_X)
#define LANE (HEDDLE_RANK % WARP_SIZE)
#define WARP (HEDDLE_RANK / WARP_SIZE)
#define WARPS ((THREADS_X * THREADS_Y * THREADS_Z + WARP_SIZE - 1) / WARP_SIZE)

// The arrays are members of a struct, so that the kernels of one resident program can overlay them.
#define SHARED(type, name, count) LOCAL type* const name = heddle_shared->name
