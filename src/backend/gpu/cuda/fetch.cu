// Copies to shared memory that run ahead of the streaming kernels.

// Starts a copy.
INLINE void fetch(double2 *to, const double2 *from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(to)), "l"(from)
                 : "memory");
#else
    *to = *from;
#endif
}

// Closes a group of fetches, and waits until no more than the LATEST groups are in flight.
template <int LATEST> INLINE void await_all_but() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(LATEST) : "memory");
#endif
}
