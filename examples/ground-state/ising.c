/* The ground-state energy of the Ising ring H = -sum Z_i Z_i+1 - h sum X_i, by power iteration.
 * It reads the number of spins, the field h and the number of steps, and prints JSON. */
#include <math.h>
#include <stdio.h>

#define MOST_SPINS 12

static double state[1 << MOST_SPINS], next[1 << MOST_SPINS];

int main(void) {
    int spins, steps;
    double field, energy = 0;
    if (scanf(" spins %d field %lf steps %d", &spins, &field, &steps) != 3 || spins < 2 ||
        spins > MOST_SPINS)
        return 2;
    int size = 1 << spins;
    double shift = spins * (1 + fabs(field));
    for (int s = 0; s < size; s++) state[s] = 1 / sqrt(size);

    for (int step = 0; step < steps; step++) {
        double norm = 0;
        energy = 0;
        for (int s = 0; s < size; s++) {
            double applied = 0;
            for (int i = 0; i < spins; i++) {
                int aligned = (s >> i & 1) == (s >> (i + 1) % spins & 1);
                applied -= (aligned ? 1 : -1) * state[s] + field * state[s ^ 1 << i];
            }
            energy += state[s] * applied;
            next[s] = shift * state[s] - applied;
            norm += next[s] * next[s];
        }
        for (int s = 0; s < size; s++) state[s] = next[s] / sqrt(norm);
    }
    printf("{\"energy\": %.12f}\n", energy);
    return 0;
}
