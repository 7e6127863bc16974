#pragma once

#include "core/jit/Plan.h"

#include <bitset>
#include <map>

namespace backstep {

/// Why a non-finite element is being followed.
struct Mark {
    /// The outputs and gradients that it spoils. The last bit stands for all further ones.
    using Reach = std::bitset<256>;

    Reach reach;
    /// For an Inf: the event that turned it into NaN, or -1.
    int conversion = -1;

    void merge(const Mark& other);
};

/// By position in row-major order.
using ElementMarks = std::map<std::int64_t, Mark>;

void mergeMarks(ElementMarks& marks, const ElementMarks& others);
/// ElementMarks for the non-finite elements of a host tensor; only for a sample of each kind, if there are many.
ElementMarks markNonFinite(const Tensor& tensor, const Mark& mark);
/// Of a host tensor, in row-major order.
double elementAt(const Tensor& tensor, std::int64_t position);

/// A trace, run with every primitive's result kept, so that non-finite elements can be followed
/// back through it. Each primitive says which elements it reads; operators need no code for this.
class Autopsy {
public:
    /// A primitive made a non-finite element from finite ones, or NaN from Inf.
    struct Event {
        int instruction = 0;
        std::int64_t element = 0;
        double result = 0;
        /// The first few elements that it read.
        std::vector<double> operands;
    };

    class Listener {
    public:
        virtual ~Listener() = default;

        virtual void born(const Event& event, const Mark& mark) = 0;
        /// An Inf was turned into NaN. Returns the number for `Mark::conversion`.
        virtual int converted(const Event& event) = 0;
        /// The element is one of the operator's own constants.
        virtual void supplied(const Mark& mark) = 0;
    };

    Autopsy(prim::Trace& trace, Device& device);

    const Tensor& result(int instruction);
    /// Follows marked elements, by instruction, back to the `borders` and the arguments, and gives the marks there.
    /// ElementMarks on elements that turn out finite are dropped.
    std::map<int, ElementMarks> follow(std::map<int, ElementMarks> marks, const std::vector<int>& borders,
                                       Listener& listener);

private:
    struct Read {
        int instruction = 0;
        std::int64_t element = 0;
    };

    void followElement(int instruction, std::int64_t element, Mark mark, std::map<int, ElementMarks>& marks,
                       Listener& listener);
    std::vector<Read> readsOf(int id, std::int64_t element);
    std::vector<Read> readsOfWrite(int id, std::int64_t element);
    std::int64_t indexAt(int instruction, std::int64_t element, std::int64_t axisSize);
    double valueOf(const Read& read) { return elementAt(result(read.instruction), read.element); }

    const prim::Trace& m_trace;
    Device& m_device;
    /// The result of each instruction. It is downloaded when it is first needed.
    std::vector<Tensor> m_results;
};

} // namespace backstep
