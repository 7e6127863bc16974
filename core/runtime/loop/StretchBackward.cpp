// The backward pass of a stretch, in segments of trips on which the same gradients are present.

#include "core/runtime/loop/StretchPlan.h"

namespace backstep {

class StretchPlan::BackwardPass {
public:
    BackwardPass(StretchPlan& stretch, const Activation& activation, std::vector<Datum>& gradients,
                 std::vector<Datum>& bySlot)
        : m_stretch(stretch),
          m_engine(stretch.m_engine),
          m_trip(*stretch.m_trip),
          m_values(activation.values),
          m_gradients(gradients),
          m_bySlot(bySlot),
          m_savedCount(countOf(stretch.m_gradient->saved())),
          m_keptEnd(m_savedCount + countOf(stretch.m_gradient->kept())),
          m_end(activation.trips)
    {
    }

    std::map<Slot, TensorList> run()
    {
        takeEmitted();
        while (m_end > 0)
            reverseSegment();
        return std::move(m_lists);
    }

private:
    /// The gradient of an emitted value: all its rows, or each trip's on its own, or none.
    struct Emitted {
        Tensor rows;
        std::vector<Tensor> elements;

        bool isPresent(std::int64_t trip) const
        {
            return rows.defined() || (!elements.empty() && elements[trip].defined());
        }
    };

    const Tensor& tensorAt(int index) const { return std::get<Tensor>(m_values[index]); }

    void takeEmitted()
    {
        int starts = m_keptEnd;
        for (int position = 0; position < countOf(m_trip.carried); ++position) {
            const TripTrace::Carried& value = m_trip.carried[position];
            const std::size_t first = m_emitted.size();
            m_emitted.resize(first + value.emitted.size());
            if (auto* list = std::get_if<TensorList>(&m_gradients[position]))
                takeAppended(*list, std::span(m_emitted).subspan(first));
            if (value.role != TripTrace::Role::Written)
                continue;
            if (auto* whole = std::get_if<Tensor>(&m_gradients[position]))
                m_emitted.back().rows =
                    m_stretch.m_writers.at(position).takeOut(*whole, m_engine.place(tensorAt(starts)));
            ++starts;
        }
    }

    void takeAppended(TensorList& list, std::span<Emitted> columns) const
    {
        for (Emitted& column : columns)
            column.elements.resize(m_end);
        for (std::int64_t trip = m_end - 1; trip >= 0; --trip) {
            for (auto column = columns.rbegin(); column != columns.rend(); ++column)
                column->elements[trip] = list.erase(list.size() - 1);
        }
    }

    bool hasGradient(int position) const
    {
        return m_trip.carried[position].role == TripTrace::Role::Looping &&
               std::holds_alternative<Tensor>(m_gradients[position]);
    }

    void reverseSegment()
    {
        TripGradient::Presence presence;
        for (int position = 0; position < countOf(m_trip.carried); ++position)
            presence.carried.push_back(hasGradient(position));
        for (const Emitted& emitted : m_emitted)
            presence.emitted.push_back(emitted.isPresent(m_end - 1));
        TripGradient::Reversal& reversal = m_stretch.m_gradient->reversal(presence);

        const std::int64_t longest = reversal.isSteady ? m_stretch.longestStretch(*reversal.plan) : 1;
        std::int64_t begin = m_end - 1;
        const auto continues = [&](const Emitted& emitted) {
            return emitted.isPresent(begin - 1) == emitted.isPresent(begin);
        };
        while (begin > 0 && m_end - begin < longest && std::ranges::all_of(m_emitted, continues))
            --begin;
        LoopPlan::Results results = reversal.plan->run(argumentsFor(reversal, begin), m_end - begin);
        distribute(reversal, results, begin);
        m_end = begin;
    }

    Tensor rowsOf(const Emitted& emitted, std::int64_t begin) const
    {
        if (emitted.rows.defined())
            return emitted.rows.sliced(0, begin, m_end - begin);
        TensorList rows;
        for (std::int64_t trip = begin; trip < m_end; ++trip)
            rows.append(emitted.elements[trip]);
        return stackRows(m_engine, rows);
    }

    LoopPlan::Arguments argumentsFor(const TripGradient::Reversal& reversal, std::int64_t begin)
    {
        LoopPlan::Arguments arguments;
        for (int index = 0; index < m_savedCount; ++index)
            arguments.perTrip.push_back(tensorAt(index).sliced(0, begin, m_end - begin));
        for (const Emitted& emitted : m_emitted) {
            if (emitted.isPresent(begin))
                arguments.perTrip.push_back(rowsOf(emitted, begin));
        }
        for (int index = m_savedCount; index < m_keptEnd; ++index)
            arguments.fixed.push_back(tensorAt(index));
        for (int position = 0; position < countOf(m_trip.carried); ++position) {
            if (hasGradient(position))
                (reversal.isSteady ? arguments.carried : arguments.fixed)
                    .push_back(std::get<Tensor>(std::exchange(m_gradients[position], {})));
        }
        for (const int index : reversal.captures) {
            const auto& [slot, input] = m_trip.captures[index];
            Datum pending = std::exchange(m_bySlot[slot], {});
            const prim::Instruction& like = m_trip.trace[input];
            auto* sum = std::get_if<Tensor>(&pending);
            arguments.sums.push_back(sum ? std::move(*sum)
                                         : m_engine.filled(Layout::rowMajor(like.dtype, like.sizes), 0));
        }
        return arguments;
    }

    void distribute(const TripGradient::Reversal& reversal, LoopPlan::Results& results, std::int64_t begin)
    {
        for (int index = 0; index < countOf(reversal.captures); ++index)
            m_bySlot[m_trip.captures[reversal.captures[index]].slot] = std::move(results.sums[index]);
        auto stacked = results.stacked.begin();
        for (const int lookup : reversal.lookups)
            addToList(lookup, unstackRows(*stacked++), begin);
        auto carried = results.carried.begin();
        for (int position = 0; position < countOf(m_trip.carried); ++position) {
            if (reversal.leaving[position])
                m_gradients[position] = reversal.isSteady ? std::move(*carried++) : (stacked++)->selected(0, 0);
        }
    }

    void addToList(int lookup, const std::vector<Tensor>& rows, std::int64_t begin)
    {
        const int index = m_keptEnd + static_cast<int>(m_stretch.m_writers.size()) + 2 * lookup;
        const std::int64_t* positions = tensorAt(index).data<std::int64_t>() + begin;
        TensorList& list =
            m_lists.try_emplace(m_trip.lookups[lookup].list, std::get<TensorList>(m_values[index + 1])).first->second;
        for (const Tensor& row : rows) {
            const std::int64_t position = *positions++;
            list.set(position, list[position].defined() ? m_engine.add(list[position], row) : row);
        }
    }

    StretchPlan& m_stretch;
    Engine& m_engine;
    const TripTrace& m_trip;
    const std::vector<Datum>& m_values;
    std::vector<Datum>& m_gradients;
    std::vector<Datum>& m_bySlot;
    int m_savedCount;
    int m_keptEnd;
    /// The trips before this one are still to be reversed.
    std::int64_t m_end;
    std::vector<Emitted> m_emitted;
    std::map<Slot, TensorList> m_lists;
};

std::map<Slot, TensorList> StretchPlan::backward(const Activation& activation, std::vector<Datum>& gradients,
                                                 std::vector<Datum>& bySlot)
{
    return BackwardPass(*this, activation, gradients, bySlot).run();
}

} // namespace backstep
