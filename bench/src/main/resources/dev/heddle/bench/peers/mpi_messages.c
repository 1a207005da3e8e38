/* Plain MPI between two ranks, each on a CPU of its own. Rank 0 reads requests and answers each
 * with the seconds that it took:
 *   hops COUNT          an 8-byte counter goes back and forth
 *   stream COUNT BYTES  rank 0 stamps a buffer and sends it, again and again
 */
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DATA, REQUEST };
enum { LINE_BYTES = 128, NAP_MICROS = 5000 };

static int rank;

static void require(int condition, const char *complaint) {
  if (!condition) {
    fprintf(stderr, "%s\n", complaint);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

/* Takes the first CPU of this rank's half, where a rank of Heddle's would run too. */
static void take_a_cpu(void) {
  cpu_set_t allowed, own;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  int skip = rank * CPU_COUNT(&allowed) / 2;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, &allowed) && skip-- == 0) {
      CPU_ZERO(&own);
      CPU_SET(cpu, &own);
      sched_setaffinity(0, sizeof own, &own);
    }
  }
}

static double hops(long count) {
  long counter = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  double start = MPI_Wtime();
  for (long hop = 0; hop < count; hop++) {
    if (hop % 2 == rank) {
      counter++;
      MPI_Send(&counter, 1, MPI_LONG, 1 - rank, DATA, MPI_COMM_WORLD);
    } else {
      MPI_Recv(&counter, 1, MPI_LONG, 1 - rank, DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  double seconds = MPI_Wtime() - start;
  require(counter == count, "the counter is wrong");
  return seconds;
}

static double stream(long count, long bytes) {
  int words = bytes / sizeof(long);
  long *buffer = malloc(bytes);
  require(buffer != NULL, "out of memory");
  for (int word = 0; word < words; word++) buffer[word] = rank == 0 ? word : -1;
  MPI_Barrier(MPI_COMM_WORLD);
  double start = MPI_Wtime();
  for (long round = 1; round <= count; round++) {
    if (rank == 0) {
      buffer[0] = round;
      MPI_Send(buffer, words, MPI_LONG, 1, DATA, MPI_COMM_WORLD);
    } else {
      MPI_Recv(buffer, words, MPI_LONG, 0, DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = MPI_Wtime() - start;
  for (int word = 0; word < words; word++) {
    require(buffer[word] == (word == 0 ? count : word), "a word is wrong");
  }
  free(buffer);
  return seconds;
}

/* Leaves the line empty at the end of the input. MPI's own waits would spin. */
static void share_request(char *line) {
  if (rank == 0) {
    if (!fgets(line, LINE_BYTES, stdin)) line[0] = 0;
    MPI_Send(line, LINE_BYTES, MPI_CHAR, 1, REQUEST, MPI_COMM_WORLD);
    return;
  }
  MPI_Request request;
  MPI_Irecv(line, LINE_BYTES, MPI_CHAR, 0, REQUEST, MPI_COMM_WORLD, &request);
  for (int arrived = 0; !arrived; MPI_Test(&request, &arrived, MPI_STATUS_IGNORE)) {
    usleep(NAP_MICROS);
  }
}

int main(int argc, char **argv) {
  int size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(size == 2, "the compiler and the launcher belong to different MPIs");
  take_a_cpu();
  char line[LINE_BYTES] = "";
  for (share_request(line); line[0]; share_request(line)) {
    long count, bytes;
    double seconds;
    if (sscanf(line, "hops %ld", &count) == 1) {
      seconds = hops(count);
    } else {
      require(sscanf(line, "stream %ld %ld", &count, &bytes) == 2, "unknown request");
      seconds = stream(count, bytes);
    }
    if (rank == 0) {
      printf("%.9f\n", seconds);
      fflush(stdout);
    }
  }
  MPI_Finalize();
}
