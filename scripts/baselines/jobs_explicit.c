// The nonlinear jobs of inputs/jobs, by the textbook loop: explicit steps of the enthalpy, with tables that
// give the temperature and Kirchhoff's potential. One thread, and no blocking.
//   cc -O3 -march=native jobs_explicit.c -o jobs_explicit -lm
//   jobs_explicit fire | freeze | weld [SHARE OF THE STABLE STEP]
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ENTRIES = 1 << 14, SAMPLES = 1 << 18 };
static const double STEFAN = 5.670374419e-8;

static int nx, ny;
static double dx, *heat, *temperature;
// At even steps of the enthalpy.
static double temperatures[ENTRIES + 1], potentials[ENTRIES + 1], entries_per_joule;

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

static double through(double T, int count, const double points[][2]) {
    if (T <= points[0][0]) return points[0][1];
    for (int k = 1; k < count; k++)
        if (T <= points[k][0])
            return points[k - 1][1] + (T - points[k - 1][0]) * (points[k][1] - points[k - 1][1]) / (points[k][0] - points[k - 1][0]);
    return points[count - 1][1];
}

static double exchange(double T, double ambient, double coefficient, double emissivity) {
    double own = (T + 273.15) * (T + 273.15), far = (ambient + 273.15) * (ambient + 273.15);
    return coefficient * (ambient - T) + emissivity * STEFAN * (far * far - own * own);
}

static double fire_k(double T) { return through(T, 3, (const double[][2]){{0, 1.5}, {200, 0.7}, {1000, 0.5}}); }
static double fire_c(double T) {
    return 2300 * through(T, 5, (const double[][2]){{100, 900}, {101, 2020}, {115, 2020}, {200, 1000}, {400, 1100}});
}
static void fire_loads(double t, double step) {
    double gas = 20 + 345 * log10(8 * t / 60 + 1);
    for (int k = 0; k < nx; k++) {
        int right = k * nx + nx - 1, top = (ny - 1) * nx + k;
        heat[right] += 2 * step / dx * exchange(temperature[right], gas, 25, 0.7);
        heat[top] += 2 * step / dx * exchange(temperature[top], gas, 25, 0.7);
    }
}

static double freeze_k(double T) { return T < 0 ? 2.2 : 0.6; }
// The latent heat lies in the last 2^-10 of a degree.
static double freeze_c(double T) { return 1000 * ((T < 0 ? 2100 : 4200) + (T < 0 && T > -1.0 / 1024) * 334e3 * 1024); }
// The walls are at the tables' lowest temperature.
static void freeze_loads(double t, double step) {
    for (int k = 0; k < nx; k++) heat[k] = heat[k * nx] = 0;
}

static double weld_k(double T) { return 20 + 0.01 * T; }
static double weld_c(double T) { return 7900 * (500 + 0.1 * T + (T > 1400 && T < 1450) * 2.7e5 / 50); }
// The mean of a Gaussian at the centres of the cells beside a node.
static double beam(double offset, int node, int nodes) {
    double before = (node > 0 ? node - 0.5 : 0.5) * dx - offset, after = (node < nodes - 1 ? node + 0.5 : node - 0.5) * dx - offset;
    return 0.5 * (exp(-before * before / 2e-6) + exp(-after * after / 2e-6));
}
static void weld_loads(double t, double step) {
    double along[nx];
    for (int i = 0; i < nx; i++) along[i] = 800 / (2 * M_PI * 1e-6 * 0.002) * beam(0.01 + 0.008 * t, i, nx);
    for (int j = 0; j < ny; j++) {
        double across = beam(0, j, ny);
        for (int i = 0; i < nx; i++)
            heat[j * nx + i] += step * (along[i] * across + 2 / 0.002 * exchange(temperature[j * nx + i], 20, 20, 0.5));
    }
}

static const struct Job {
    const char *name;
    int nx, ny;
    double dx, coldest, hottest, start, end, probe[2];
    double (*conductivity)(double), (*capacity)(double);
    void (*loads)(double, double);
} JOBS[] = {
    {"fire", 101, 101, 0.002, 12, 1100, 20, 7200, {0.16, 0.16}, fire_k, fire_c, fire_loads},
    {"freeze", 101, 101, 0.001, -20, 12, 5, 7200, {0.02, 0.02}, freeze_k, freeze_c, freeze_loads},
    {"weld", 401, 101, 0.00025, 12, 4108, 20, 10, {0.07, 0.002}, weld_k, weld_c, weld_loads},
};

// Fills the tables, and gives the starting enthalpy and the largest diffusivity.
static void tabulate(const struct Job *job, double *start, double *diffusivity) {
    static double enthalpy[SAMPLES + 1], potential[SAMPLES + 1];
    double width = (job->hottest - job->coldest) / SAMPLES;
    *diffusivity = 0;
    for (int k = 0; k < SAMPLES; k++) {
        double T = job->coldest + (k + 0.5) * width;
        enthalpy[k + 1] = enthalpy[k] + width * job->capacity(T);
        potential[k + 1] = potential[k] + width * job->conductivity(T);
        *diffusivity = fmax(*diffusivity, job->conductivity(T) / job->capacity(T));
    }
    entries_per_joule = ENTRIES / enthalpy[SAMPLES];
    for (int entry = 0, k = 0; entry <= ENTRIES; entry++) {
        while (k < SAMPLES - 1 && enthalpy[k + 1] < entry / entries_per_joule) k++;
        double share = (entry / entries_per_joule - enthalpy[k]) / (enthalpy[k + 1] - enthalpy[k]);
        temperatures[entry] = job->coldest + (k + share) * width;
        potentials[entry] = potential[k] + share * (potential[k + 1] - potential[k]);
    }
    double place = (job->start - job->coldest) / width;
    *start = enthalpy[(int)place] + (place - (int)place) * (enthalpy[(int)place + 1] - enthalpy[(int)place]);
}

static void look_up(double *restrict potential) {
    for (int node = 0; node < nx * ny; node++) {
        double place = heat[node] * entries_per_joule;
        int entry = place < ENTRIES ? (int)place : ENTRIES - 1;
        double share = place - entry;
        temperature[node] = temperatures[entry] + share * (temperatures[entry + 1] - temperatures[entry]);
        potential[node] = potentials[entry] + share * (potentials[entry + 1] - potentials[entry]);
    }
}

// Every side is a mirror.
static void conduct(const double *restrict potential, double rate) {
    for (int j = 0; j < ny; j++) {
        const double *row = potential + j * nx, *south = j > 0 ? row - nx : row + nx, *north = j < ny - 1 ? row + nx : row - nx;
        double *restrict own = heat + j * nx;
        own[0] += rate * (south[0] + north[0] + 2 * row[1] - 4 * row[0]);
        for (int i = 1; i < nx - 1; i++) own[i] += rate * (south[i] + north[i] + row[i - 1] + row[i + 1] - 4 * row[i]);
        own[nx - 1] += rate * (south[nx - 1] + north[nx - 1] + 2 * row[nx - 2] - 4 * row[nx - 1]);
    }
}

int main(int argc, char **argv) {
    const struct Job *job = NULL;
    for (int k = 0; k < 3 && argc > 1; k++)
        if (!strcmp(argv[1], JOBS[k].name)) job = &JOBS[k];
    if (!job) return fprintf(stderr, "usage: jobs_explicit fire | freeze | weld [SHARE]\n"), 2;
    double started = now(), start, diffusivity;
    nx = job->nx, ny = job->ny, dx = job->dx;
    tabulate(job, &start, &diffusivity);
    int steps = ceil(job->end / ((argc > 2 ? atof(argv[2]) : 0.9) * dx * dx / (4 * diffusivity)));
    double step = job->end / steps, *potential = malloc(nx * ny * sizeof(double));
    heat = malloc(nx * ny * sizeof(double));
    temperature = malloc(nx * ny * sizeof(double));
    for (int node = 0; node < nx * ny; node++) heat[node] = start;
    look_up(potential);
    job->loads(0, 0);
    look_up(potential);
    for (int k = 0; k < steps; k++) {
        conduct(potential, step / (dx * dx));
        job->loads((k + 0.5) * step, step);
        look_up(potential);
    }
    double answer = temperature[lround(job->probe[1] / dx) * nx + lround(job->probe[0] / dx)];
    printf("{\"answer\": %.6f, \"steps\": %d, \"solve_seconds\": %.4f}\n", answer, steps, now() - started);
}
