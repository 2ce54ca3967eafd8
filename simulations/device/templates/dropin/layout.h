// Recognises, before each run, the connectivity that needs no spike queue.
#ifndef SPIKEWRIGHT_LAYOUT_H
#define SPIKEWRIGHT_LAYOUT_H
#include "synapses_classes.h"

{% include 'bits.h' %}

namespace spikewright {

struct Layout {
    enum Kind { queued, dense, one_to_one } kind = queued;
    int pre_start = 0, n_pre = 0, post_start = 0, n_post = 0;
    const int32_t* spikes = nullptr;
    int n_spikes = 0;

    void recognise(const SynapticPathway& pathway, const std::vector<int32_t>& pre,
                   const std::vector<int32_t>& post) {
        kind = queued;
        // A queue grows beyond one slot once it has met a delay, and never shrinks.
        for (const CSpikeQueue* queue : pathway.queue)
            if (queue->queue.size() > 1) return;
        if (pre.empty()) return;
        pre_start = pre.front(), n_pre = pre.back() - pre_start + 1;
        post_start = post.front(), n_post = post.back() - post_start + 1;
        if (n_pre < 1 || n_post < 1) return;
        size_t k = 0, wrong = 0;
        if (pre.size() == size_t(n_pre) * n_post) {
            for (int i = 0; i < n_pre; i++)
                for (int j = 0; j < n_post; j++, k++)
                    wrong += (pre[k] != pre_start + i) | (post[k] != post_start + j);
            if (!wrong) kind = dense;
        } else if (pre.size() == size_t(n_pre) && n_pre == n_post) {
            for (int i = 0; i < n_pre; i++)
                wrong += (pre[i] != pre_start + i) | (post[i] != post_start + i);
            if (!wrong) kind = one_to_one;
        }
    }

    // Keep this step's spikes of the neurons start .. start + n.
    void select(const int32_t* events, int count, int start, int n) {
        spikes = std::lower_bound(events, events + count, start);
        n_spikes = std::lower_bound(spikes, events + count, start + n) - spikes;
    }
};

template <SynapticPathway* pathway> inline Layout& layout() {
    static Layout instance;
    return instance;
}

}  // namespace spikewright
#endif
