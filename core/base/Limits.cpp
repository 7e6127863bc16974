#include "core/base/Limits.h"

#include "core/base/Error.h"

#include <memory>

namespace backstep::limits {
namespace {

/// No Error, since readers catch those to try something else.
class Exceeded : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct Reading {
    std::uint64_t fileBytes = 0;
    std::uint64_t nodeCount = 0;
    std::uint64_t tensorBytes = 0;
};

thread_local Reading* currentReading = nullptr;

} // namespace

void whileReading(std::uint64_t fileBytes, const std::function<void()>& read)
{
    Reading reading{fileBytes};
    const auto resume = [outer = currentReading](const Reading*) { currentReading = outer; };
    const std::unique_ptr<Reading, decltype(resume)> scope(currentReading = &reading, resume);
    try {
        read();
    } catch (const Exceeded& excess) {
        fail("it expands to more than {}, the limit for a file of {} bytes", excess.what(), reading.fileBytes);
    }
}

void countNode()
{
    if (Reading* reading = currentReading; reading && ++reading->nodeCount > nodes(reading->fileBytes))
        throw Exceeded(fmt::format("{} nodes", nodes(reading->fileBytes)));
}

void countTensor(std::uint64_t bytes)
{
    if (Reading* reading = currentReading;
        reading && (reading->tensorBytes += bytes) > unpackedBytes(reading->fileBytes))
        throw Exceeded(fmt::format("{} MiB of tensors", unpackedBytes(reading->fileBytes) >> 20));
}

void countMoreInput(std::uint64_t bytes)
{
    if (currentReading)
        currentReading->fileBytes += bytes;
}

void requireShallowJson(std::string_view text)
{
    int depth = 0;
    bool isInString = false;
    for (std::size_t at = 0; at < text.size() && depth >= 0; ++at) {
        const char letter = text[at];
        if (letter == '\\')
            ++at;
        else if (letter == '"')
            isInString = !isInString;
        else if (!isInString && (letter == ']' || letter == '}'))
            --depth;
        else if (!isInString && (letter == '[' || letter == '{') && ++depth > jsonNesting)
            fail("its JSON is nested too deeply: the limit is {}", jsonNesting);
    }
}

} // namespace backstep::limits
