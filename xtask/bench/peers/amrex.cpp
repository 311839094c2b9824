// The call patterns of `scenarios`, for AMReX's TinyProfiler. It records one thread only.
#include <AMReX.H>
#include <AMReX_BLProfiler.H>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (int id = 0; id < 200; id++) all.push_back("region" + std::to_string(id));
    return all;
}();

// A function with a region if `On`, which calls down a chain of `Callees`.
template <bool On, int Id, int... Callees> [[gnu::noinline]] void call() {
    const auto body = [] {
        if constexpr (sizeof...(Callees) > 0) call<On, Callees...>();
        asm volatile("" ::"r"(Id));
    };
    if constexpr (On) {
        BL_PROFILE(names[Id].c_str());
        body();
    } else {
        body();
    }
}

template <class Work> double each(int regions, Work work) {
    std::vector<double> batches;
    const int calls = 100000 / regions;
    for (int batch = 0; batch < 15; batch++) {
        const auto start = std::chrono::steady_clock::now();
        for (int at = 0; at < calls; at++) work();
        const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
        batches.push_back(time.count() / (calls * regions));
    }
    std::sort(batches.begin(), batches.end());
    return batches[7];
}

template <bool On, int... Eight, int... Many>
std::vector<double> patterns(std::integer_sequence<int, Eight...>, std::integer_sequence<int, Many...>) {
    return {
        each(1, [] { call<On, 0>(); }),
        each(8, [] { call<On, (10 + Eight)...>(); }),
        each(16, [] { (call<On, 20 + Eight, 0>(), ...); }),
        each(4, [] { call<On, 30>(), call<On, 31>(), call<On, 32>(), call<On, 33>(); }),
        each(64, [] { (call<On, 100 + Many>(), ...); }),
    };
}

int main(int count, char **arguments) {
    amrex::Initialize(count, arguments);
    const auto eight = std::make_integer_sequence<int, 8>();
    const auto many = std::make_integer_sequence<int, 64>();
    const std::vector<double> on = patterns<true>(eight, many), off = patterns<false>(eight, many);
    const char *labels[] = {"flat", "deep", "parents", "labels", "siblings"};
    for (int at = 0; at < 5; at++) std::printf("%s\t%f\n", labels[at], on[at] - off[at]);
    amrex::Finalize();
}
