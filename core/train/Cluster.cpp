// Open MPI's handles are the addresses of objects in its library, so neither its headers nor the library itself
// are needed to build Backstep, or to run it alone.

#include "core/train/Cluster.h"

#include "core/base/Error.h"

#include <dlfcn.h>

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

    void sum(std::span<double> numbers) override
    {
        if (!std::in_range<int>(numbers.size()))
            fail("{} numbers are too many for one all-reduce", numbers.size());
        m_own.assign(numbers.begin(), numbers.end());
        call<const void*, void*>("MPI_Allreduce", m_own.data(), numbers.data(), static_cast<int>(numbers.size()),
                                 symbol("ompi_mpi_double"), symbol("ompi_mpi_op_sum"), m_world);
    }

    void abort(int status) override { call("MPI_Abort", m_world, status); }

private:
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
    std::vector<double> m_own;
};

} // namespace

std::unique_ptr<Cluster> joinMpiJob()
{
    return std::getenv("OMPI_COMM_WORLD_SIZE") ? std::make_unique<MpiJob>() : nullptr;
}

} // namespace backstep
