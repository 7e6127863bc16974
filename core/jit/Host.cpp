#include "core/jit/Host.h"

#include <stdexcept>

namespace backstep {
namespace {

HostFactory& hostFactory()
{
    static HostFactory factory = nullptr;
    return factory;
}

} // namespace

void provideHosts(HostFactory factory)
{
    hostFactory() = factory;
}

std::shared_ptr<Device> requestHost(int threads)
{
    if (!hostFactory())
        throw std::logic_error("the program has not called provideHosts");
    return hostFactory()(threads);
}

} // namespace backstep
