// Fourier transforms, by FFTW.

#include "core/base/Error.h"
#include "core/cpu/routines/Routines.h"
#include "core/tensor/Buffer.h"

#include <fftw3.h>

#include <cstring>
#include <mutex>

namespace backstep::cpu {
namespace {

/// FFTW has a set of functions for each precision.
template <typename T>
struct Fftw;

template <>
struct Fftw<float> {
    using Plan = fftwf_plan;
    using Complex = fftwf_complex;
    static constexpr auto planComplex = fftwf_plan_dft_1d;
    static constexpr auto planFromReal = fftwf_plan_dft_r2c_1d;
    static constexpr auto planToReal = fftwf_plan_dft_c2r_1d;
    static constexpr auto runComplex = fftwf_execute_dft;
    static constexpr auto runFromReal = fftwf_execute_dft_r2c;
    static constexpr auto runToReal = fftwf_execute_dft_c2r;
    static constexpr auto destroy = fftwf_destroy_plan;
    static constexpr auto misalignment = fftwf_alignment_of;
};

template <>
struct Fftw<double> {
    using Plan = fftw_plan;
    using Complex = fftw_complex;
    static constexpr auto planComplex = fftw_plan_dft_1d;
    static constexpr auto planFromReal = fftw_plan_dft_r2c_1d;
    static constexpr auto planToReal = fftw_plan_dft_c2r_1d;
    static constexpr auto runComplex = fftw_execute_dft;
    static constexpr auto runFromReal = fftw_execute_dft_r2c;
    static constexpr auto runToReal = fftw_execute_dft_c2r;
    static constexpr auto destroy = fftw_destroy_plan;
    static constexpr auto misalignment = fftw_alignment_of;
};

/// Any thread may run a plan, but only one at a time may make or destroy one.
std::mutex fftwPlannerMutex;

/// The same bits on every run: the plan is estimated and not timed, and it only ever sees aligned rows.
template <typename T>
class FourierPlan {
public:
    explicit FourierPlan(const Routine& routine)
        : m_isInverse(routine.options[1] != 0),
          m_isReal(routine.options[2] != 0),
          m_operandCount(elementCount(routine.operands.front())),
          m_resultCount(routine.resultLength())
    {
        const auto length = static_cast<int>(routine.options[0]);
        // An estimate does not touch these, but notes that they are aligned and apart.
        alignas(64) std::array<T, 2> source{};
        alignas(64) std::array<T, 2> target{};
        const std::scoped_lock lock(fftwPlannerMutex);
        if (!m_isReal)
            m_plan = Api::planComplex(length, complexAt(source.data()), complexAt(target.data()),
                                      m_isInverse ? FFTW_BACKWARD : FFTW_FORWARD, FFTW_ESTIMATE);
        else if (m_isInverse)
            m_plan = Api::planToReal(length, complexAt(source.data()), target.data(), FFTW_ESTIMATE);
        else
            m_plan = Api::planFromReal(length, source.data(), complexAt(target.data()), FFTW_ESTIMATE);
        if (!m_plan)
            fail("FFTW has no transform of length {}", length);
    }
    FourierPlan(const FourierPlan&) = delete;
    FourierPlan& operator=(const FourierPlan&) = delete;
    ~FourierPlan()
    {
        const std::scoped_lock lock(fftwPlannerMutex);
        Api::destroy(m_plan);
    }

    void transform(const Entry& entry) const
    {
        // FFTW takes no const, but only its transform to real numbers writes to its operand.
        T* source = const_cast<T*>(entry.operand<T>(0));
        T* target = entry.result<T>();
        std::shared_ptr<Buffer> sourceCopy;
        std::shared_ptr<Buffer> targetCopy;
        if (Api::misalignment(source) != 0 || (m_isReal && m_isInverse)) {
            source = alignedRow(sourceCopy, m_operandCount);
            std::copy_n(entry.operand<T>(0), m_operandCount, source);
        }
        if (Api::misalignment(target) != 0)
            target = alignedRow(targetCopy, m_resultCount);
        if (!m_isReal)
            Api::runComplex(m_plan, complexAt(source), complexAt(target));
        else if (m_isInverse)
            Api::runToReal(m_plan, complexAt(source), target);
        else
            Api::runFromReal(m_plan, source, complexAt(target));
        if (targetCopy)
            std::copy_n(target, m_resultCount, entry.result<T>());
    }

private:
    using Api = Fftw<T>;

    static typename Api::Complex* complexAt(T* parts) { return reinterpret_cast<typename Api::Complex*>(parts); }

    /// All but the smallest of our buffers start on a cache line.
    static T* alignedRow(std::shared_ptr<Buffer>& owner, std::int64_t count)
    {
        owner = allocateOnHost(dtypeOf<T>(), std::max<std::int64_t>(count, 16));
        return reinterpret_cast<T*>(owner->hostData());
    }

    bool m_isInverse;
    bool m_isReal;
    std::int64_t m_operandCount;
    std::int64_t m_resultCount;
    typename Api::Plan m_plan = nullptr;
};

template <typename T>
EntryFunction plannedFourier(const Routine& routine)
{
    return [plan = std::make_shared<const FourierPlan<T>>(routine)](const Entry& entry) { plan->transform(entry); };
}

} // namespace

EntryFunction prepareFourier(const Routine& routine, DType dtype)
{
    return dtype == DType::Float64 ? plannedFourier<double>(routine) : plannedFourier<float>(routine);
}

} // namespace backstep::cpu
