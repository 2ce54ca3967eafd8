// The tape (see tape.py), as generated code sees it and as the host serves it.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <unistd.h>
#include <vector>

typedef {{ "float" if program.dtype == "float32" else "double" }} tape_real;

#ifdef __CUDACC__
#define ON_CARD __device__
#else
#define ON_CARD
#endif

ON_CARD int32_t *tape_words;
ON_CARD tape_real *tape_reals;

{% filter replace("static inline", "static inline ON_CARD") %}
{% include "noise_mix.h" %}

{% include "noise_uniform.h" %}
{% endfilter %}

// As a float, the number would make the functions of it single precision.
#define noise_uniform(bits) tape_real(noise_uniform(bits))

#define tape_pick(condition, value, otherwise) ((condition) ? (value) : (otherwise))

// Brian2's own // goes through floating point.
static inline ON_CARD int32_t tape_lane(int32_t neuron, int32_t size) { return neuron / size; }

static inline ON_CARD int32_t tape_word(int32_t index) { return tape_words[index]; }

static inline ON_CARD tape_real tape_get(int32_t entry, int32_t index) {
    return tape_reals[tape_words[entry] + index];
}

static inline ON_CARD int32_t tape_put(bool wanted, int32_t entry, int32_t index, tape_real value) {
    if (wanted) tape_reals[tape_words[entry] + index] = value;
    return 0;
}

// Spikes lie as in SpikeTrains: each sample's `length` bits fill whole bytes.
static inline ON_CARD int64_t tape_position(int32_t entry, int32_t sample, int32_t length, int32_t bit) {
    return int64_t(tape_words[entry]) * 32 + int64_t(sample) * ((length + 7) & ~7) + bit;
}

static inline ON_CARD int32_t tape_bit(int32_t entry, int32_t sample, int32_t length, int32_t bit) {
    const int64_t position = tape_position(entry, sample, length, bit);
    return tape_words[position >> 5] >> (position & 31) & 1;
}

static inline ON_CARD int32_t tape_mark(bool fired, int32_t entry, int32_t sample, int32_t length, int32_t bit) {
    if (!fired || tape_words[entry] < 0) return 0;
    const int64_t position = tape_position(entry, sample, length, bit);
    uint32_t *word = reinterpret_cast<uint32_t *>(tape_words) + (position >> 5);
#ifdef __CUDACC__
    atomicOr(word, 1u << (position & 31));
#else
    *word |= 1u << (position & 31);
#endif
    return 0;
}

namespace tape {

// Standard output is kept for answers, and what the simulator prints goes to standard error.
FILE *answers;

void open() {
    answers = fdopen(dup(STDOUT_FILENO), "wb");
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

// The end of the input, which comes when Python ends in any way, ends this process.
template <class T> void receive(T *values, size_t count) {
    if (fread(values, sizeof(T), count, stdin) != count) _exit(0);
}

size_t number() {
    int64_t value;
    receive(&value, 1);
    return value;
}

// Calls add(source, target, tap) for each synapse of a link, lane after lane.
template <class Add> void receive_link(int32_t sources, int32_t targets, Add add) {
    std::vector<int32_t> columns;
    size_t count = 0;
    for (int32_t lane = 0; lane < {{ program.lanes }}; lane++) {
        if (number()) {  // otherwise as the lane before
            count = number();
            columns.resize(3 * count);
            receive(columns.data(), columns.size());
        }
        for (size_t n = 0; n < count; n++)
            add(lane * sources + columns[n], lane * targets + columns[count + n], columns[2 * count + n]);
    }
}

#ifdef __CUDACC__
void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    _exit(1);
}
#endif

template <class T> struct Track {
    std::vector<T> host;
    T *card = nullptr;
    size_t room = 0, size = 0, kept = 0;

    T *load() {
        size = number();
        kept = number();
        const size_t sent = number();
        host.resize(size);
        receive(host.data(), sent);
#ifdef __CUDACC__
        if (size > room) {
            check(cudaFree(card));
            check(cudaMalloc((void **)&card, (room = size) * sizeof(T)));
        }
        check(cudaMemcpy(card, host.data(), sent * sizeof(T), cudaMemcpyHostToDevice));
        check(cudaMemset(card + sent, 0, (size - sent) * sizeof(T)));
        return card;
#else
        std::fill(host.begin() + sent, host.end(), T(0));
        return host.data();
#endif
    }

    void answer() {
#ifdef __CUDACC__
        check(cudaMemcpy(host.data() + kept, card + kept, (size - kept) * sizeof(T), cudaMemcpyDeviceToHost));
#endif
        fwrite(host.data() + kept, sizeof(T), size - kept, answers);
    }
};

// Answers calls until the input ends. advance(n) runs n steps.
template <class Advance> void serve(Advance advance) {
    Track<int32_t> words;
    Track<tape_real> reals;
    for (;;) {
        fflush(stdout);
        fputc('!', answers);
        fflush(answers);
        const size_t steps = number();
        int32_t *new_words = words.load();
        tape_real *new_reals = reals.load();
#ifdef __CUDACC__
        check(cudaMemcpyToSymbol(tape_words, &new_words, sizeof new_words));
        check(cudaMemcpyToSymbol(tape_reals, &new_reals, sizeof new_reals));
        advance(steps);
        check(cudaGetLastError());
        check(cudaDeviceSynchronize());
#else
        tape_words = new_words;
        tape_reals = new_reals;
        advance(steps);
#endif
        words.answer();
        reals.answer();
    }
}

}  // namespace tape
