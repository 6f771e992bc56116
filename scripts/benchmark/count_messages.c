// Stands between a program and MPI, and writes what rank 0 has sent to the file that MESSAGE_COUNTS names.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static long messages, bytes, collectives;

int MPI_Isend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
    int size;
    PMPI_Type_size(type, &size);
    messages++;
    bytes += (long)count * size;
    return PMPI_Isend(data, count, type, peer, tag, comm, request);
}

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    collectives++;
    return PMPI_Allreduce(from, to, count, type, op, comm);
}

int MPI_Allgather(const void *from, int count, MPI_Datatype type, void *to, int each, MPI_Datatype to_type,
        MPI_Comm comm) {
    collectives++;
    return PMPI_Allgather(from, count, type, to, each, to_type, comm);
}

int MPI_Allgatherv(const void *from, int count, MPI_Datatype type, void *to, const int *counts, const int *starts,
        MPI_Datatype to_type, MPI_Comm comm) {
    collectives++;
    return PMPI_Allgatherv(from, count, type, to, counts, starts, to_type, comm);
}

int MPI_Finalize(void) {
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        FILE *file = fopen(getenv("MESSAGE_COUNTS"), "w");
        fprintf(file, "{\"messages\": %ld, \"bytes\": %ld, \"collectives\": %ld}\n", messages, bytes, collectives);
        fclose(file);
    }
    return PMPI_Finalize();
}
