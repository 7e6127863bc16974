// Open MPI's handles are the addresses of objects in its library, so neither its headers nor the library itself
// are needed to build Backstep, or to run it alone.

#include "core/train/Cluster.h"

#include "core/base/Error.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

namespace backstep {
namespace {

class MpiJob : public Cluster {
public:
    MpiJob() : m_library(dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL))
    {
        if (!m_library)
            fail("mpirun started this process, but Open MPI cannot be loaded: {}", dlerror());
        m_world = symbol("ompi_mpi_comm_world");
        call<int*, char***>("MPI_Init", nullptr, nullptr);
        call("MPI_Comm_rank", m_world, &m_rank);
        call("MPI_Comm_size", m_world, &m_size);
    }
    MpiJob(const MpiJob&) = delete;
    MpiJob& operator=(const MpiJob&) = delete;
    ~MpiJob() override { reinterpret_cast<int (*)()>(dlsym(m_library, "MPI_Finalize"))(); }

    int rank() const override { return m_rank; }
    int size() const override { return m_size; }

    void sum(Buffer& numbers) override
    {
        const bool isWide = elementSize(numbers.dtype()) == sizeof(double);
        const char* ofFloats = isWide ? "ompi_mpi_double" : "ompi_mpi_float";
        const char* ofIntegers = isWide ? "ompi_mpi_uint64_t" : "ompi_mpi_uint32_t";
        allReduce({numbers.hostData(), numbers.bytes()}, elementSize(numbers.dtype()),
                  isFloat(numbers.dtype()) ? ofFloats : ofIntegers, "ompi_mpi_op_sum");
    }

    void merge(std::span<std::byte> bytes) override { allReduce(bytes, 1, "ompi_mpi_byte", "ompi_mpi_op_bor"); }

    void abort(int status) override { call("MPI_Abort", m_world, status); }

private:
    /// In pieces, since MPI counts elements in an int.
    void allReduce(std::span<std::byte> bytes, std::size_t elementBytes, const char* type, const char* operation)
    {
        constexpr std::size_t largestPiece = std::size_t{1} << 26;
        while (!bytes.empty()) {
            const std::span<std::byte> piece = bytes.first(std::min(bytes.size(), largestPiece));
            m_own.assign(piece.begin(), piece.end());
            call<const void*, void*>("MPI_Allreduce", m_own.data(), piece.data(),
                                     static_cast<int>(piece.size() / elementBytes), symbol(type), symbol(operation),
                                     m_world);
            bytes = bytes.subspan(piece.size());
        }
    }

    void* symbol(const char* name) const
    {
        void* address = dlsym(m_library, name);
        if (!address)
            fail("this MPI library has no {}; Backstep needs Open MPI 3 or later", name);
        return address;
    }

    template <typename... Arguments>
    void call(const char* name, Arguments... arguments) const
    {
        if (const int status = reinterpret_cast<int (*)(Arguments...)>(symbol(name))(arguments...); status != 0)
            fail("{} failed with status {}", name, status);
    }

    void* m_library;
    void* m_world = nullptr;
    int m_rank = 0;
    int m_size = 1;
    std::vector<std::byte> m_own;
};

struct Launcher {
    /// The environment variable in which it tells a process how many it has started.
    const char* countVariable;
    const char* name;
};

/// Those that also set another's variable come first. SLURM_NTASKS is not here: a batch script has it without `srun`.
constexpr auto otherLaunchers = std::to_array<Launcher>({
    {"MV2_COMM_WORLD_SIZE", "MVAPICH's launcher"},
    {"FLUX_JOB_SIZE", "Flux"},
    {"JSM_NAMESPACE_SIZE", "jsrun"},
    {"PALS_LOCAL_SIZE", "Cray's mpiexec"},
    {"MPI_LOCALNRANKS", "the mpiexec of MPICH or Intel MPI (Hydra)"},
    {"SLURM_STEP_NUM_TASKS", "Slurm's srun"},
    {"PMI_SIZE", "the mpiexec of MPICH or Intel MPI, or another PMI launcher,"},
    {"LOCAL_WORLD_SIZE", "torchrun"},
});

void refuseOtherLaunchers()
{
    for (const auto& [variable, name] : otherLaunchers) {
        if (const char* count = std::getenv(variable); count && std::strtol(count, nullptr, 10) > 1)
            fail("{} started this process as one of several ({}={}), and each would train alone into the same files. "
                 "Only Open MPI's mpirun can share the work; for separate runs, unset {}",
                 name, variable, count, variable);
    }
}

} // namespace

std::unique_ptr<Cluster> joinMpiJob()
{
    if (std::getenv("OMPI_COMM_WORLD_SIZE"))
        return std::make_unique<MpiJob>();
    refuseOtherLaunchers();
    return nullptr;
}

} // namespace backstep
