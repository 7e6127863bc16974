#pragma once

#include "core/jit/Device.h"
#include "core/jit/Schedule.h"
#include "core/primitives/Trace.h"

namespace backstep {

/// The part of a loop that runs trip by trip, as one `LoopKernel`. All its memory is allocated before the first trip.
class LoopCore {
public:
    struct Input {
        /// For a carried value, that of its initial value. For an input with rows, the leading size is 0, so that
        /// any number of trips fits.
        Layout layout;
        bool hasRows = false;

        bool operator==(const Input&) const = default;
    };

    /// The carried values come first among the inputs, and their successors first among the results. The
    /// other results are stacked.
    struct Signature {
        std::vector<Input> inputs;
        int carriedCount = 0;
        /// Whether the last result is a condition.
        bool hasCondition = false;
        bool isReversed = false;

        bool operator==(const Signature&) const = default;
    };

    using Body = std::function<std::vector<prim::Expr>(prim::Trace&, const std::vector<prim::Expr>&)>;

    LoopCore(Signature signature, const Body& body, Device& device);

    const Signature& signature() const { return m_signature; }
    const std::vector<Schedule::Launch>& launches() const { return m_launches; }

    /// Gives the carried values after the last trip and the stacked results. A condition may lower `trips`.
    std::vector<Tensor> run(std::vector<Tensor> inputs, std::int64_t& trips);

private:
    /// Where a storage of the schedule is on each trip.
    struct Place {
        int binding = -1;
        std::int64_t stride = 0;
        int lead = 0;
        bool alternates = false;
    };

    /// What a binding of the loop is made of.
    struct Memory {
        DType dtype = DType::Float32;
        /// Of one row.
        std::int64_t count = 0;
        int rows = 1;
        /// Whether it has a further row for every trip.
        bool grows = false;
        /// The input that it is, or -1.
        int input = -1;
        /// Or the literal.
        Tensor constant;
    };

    /// Where a binding is on the first trip.
    struct Start {
        std::shared_ptr<Buffer> buffer;
        std::int64_t offset = 0;
    };

    void giveSuccessorsOwnStorage(Schedule& schedule);
    void takeOverTemporaries(Schedule& schedule);
    bool canUpdateInPlace(int current, int next) const;
    void placeCarried(const Schedule& schedule, const std::vector<bool>& isStacked);
    void placeOthers(const Schedule& schedule, const std::vector<bool>& isStacked);
    Place placeFor(const Schedule::Storage& storage, bool isStacked, std::vector<int>& unused);
    int addMemory(Memory memory);
    LoopKernel::Operand operandOf(const Schedule::View& view) const;
    void compile(Device& device);

    Tensor placed(const Tensor& input) const;
    Start provide(const Memory& memory, const std::vector<Tensor>& inputs, std::int64_t trips) const;
    Tensor lastValue(int position, const Start& start, std::int64_t trips) const;
    Tensor rows(int position, const Start& start, std::int64_t trips) const;

    Signature m_signature;
    Device& m_device;
    /// The host, where the device cannot run the loop.
    Device* m_runner;
    std::vector<Schedule::Launch> m_launches;
    std::vector<Schedule::View> m_results;
    /// By storage.
    std::vector<Place> m_places;
    /// The carried values first.
    std::vector<Memory> m_memories;
    std::unique_ptr<CompiledLoop> m_loop;
    /// By carried value: to where the first trip reads it.
    std::vector<std::unique_ptr<CompiledKernel>> m_copiesIn;
    /// By carried value: copies its last value out of the rows of all trips, which a view would keep in memory.
    /// Null for a value without such rows.
    std::vector<std::unique_ptr<CompiledKernel>> m_copiesOut;
};

} // namespace backstep
