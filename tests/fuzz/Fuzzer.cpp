// fuzz --reader=NAME [--words=FILE] [libFuzzer's flags] FOLDER. run.py calls it.
//
// Most changes of single bytes end at a file's syntax. So most changes here keep that, and alter a number, a word or
// a whole line or field.

#include "core/cpu/CpuDevice.h"
#include "core/jit/Host.h"
#include "tests/fuzz/Readers.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <random>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

namespace backstep::test {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

const Reader* chosenReader = nullptr;
/// The names of operators, attributes and keys that the reader knows.
std::vector<std::string> vocabulary;

class Mutator {
public:
    explicit Mutator(unsigned seed) : m_random(seed) {}

    std::size_t below(std::size_t count) { return m_random() % count; }

    void changeText(std::string& text)
    {
        const auto isDigit = [](unsigned char letter) { return std::isdigit(letter) != 0; };
        const auto isWord = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
        const auto isInLine = [](char letter) { return letter != '\n'; };
        const auto isInItem = [](char letter) {
            return std::string_view(",()[]{}\n").find(letter) == std::string::npos;
        };
        const auto replace = [&](auto isPart, const std::string& replacement) {
            const std::string_view old = anyRun(text, isPart);
            text.replace(old.data() - text.data(), old.size(), replacement);
        };
        const auto swap = [&](auto isPart) { replace(isPart, std::string(anyRun(text, isPart))); };
        switch (below(8)) {
        case 0: replace(isWord, anyWord()); break;
        case 1: swap(isWord); break;
        case 2: swap(isInLine); break;
        case 3: swap(isInItem); break;
        case 4: replace(isInItem, std::string(anyRun(text, isInItem)) + ", " + std::to_string(anyNumber())); break;
        default: replace(isDigit, std::to_string(anyNumber()));
        }
    }

    /// False if `bytes` is no message.
    bool changeMessage(std::string& bytes)
    {
        UnknownFieldSet fields;
        if (!fields.ParseFromString(bytes) || fields.empty())
            return false;
        // Larger fields hold more to change.
        std::vector<double> weights;
        for (int index = 0; index < fields.field_count(); ++index)
            weights.push_back(4 + (isNested(fields.field(index)) ? fields.field(index).length_delimited().size() : 0));
        const int index = std::discrete_distribution(weights.begin(), weights.end())(m_random);
        UnknownField& field = *fields.mutable_field(index);
        const std::size_t choice = below(24);
        if (choice == 0)
            fields.DeleteSubrange(index, 1);
        else if (choice == 1)
            fields.AddField(UnknownField(field));
        else if (choice == 2)
            fields.AddVarint(static_cast<int>(1 + below(20)), anyNumber());
        else if (field.type() == UnknownField::TYPE_VARINT)
            field.set_varint(anyNumber());
        else if (isNested(field))
            changeField(*field.mutable_length_delimited());
        return fields.SerializeToString(&bytes);
    }

private:
    static bool isNested(const UnknownField& field) { return field.type() == UnknownField::TYPE_LENGTH_DELIMITED; }

    void changeField(std::string& bytes)
    {
        const bool isName = std::ranges::all_of(bytes, [](unsigned char letter) { return std::isprint(letter); });
        if (!isName && changeMessage(bytes))
            return;
        if (isName && below(2) == 0) {
            bytes = anyWord();
        } else if (isName) {
            changeText(bytes);
        } else {
            // Raw elements, which may be a shape or an index.
            const std::int64_t number = anyNumber();
            const std::size_t width = std::min<std::size_t>(below(2) == 0 ? 4 : 8, bytes.size());
            bytes.replace(below(bytes.size() / width) * width, width, reinterpret_cast<const char*>(&number), width);
        }
    }

    /// The longest run of such letters around a place chosen at random.
    template <typename IsPart>
    std::string_view anyRun(std::string_view text, IsPart isPart)
    {
        auto first = std::find_if(text.begin() + below(text.size() + 1), text.end(), isPart);
        const auto last = std::find_if_not(first, text.end(), isPart);
        first = std::find_if_not(std::make_reverse_iterator(first), text.rend(), isPart).base();
        return {first, last};
    }

    std::string anyWord() { return vocabulary.empty() ? "" : vocabulary[below(vocabulary.size())]; }

    std::int64_t anyNumber()
    {
        constexpr std::array edges{6, 8, 16, 31, 32, 47, 62, 63};
        if (below(3) > 0)
            return static_cast<std::int64_t>(below(below(3) == 0 ? 28 : 8)) - 2;
        const std::uint64_t near = (std::uint64_t{1} << edges[below(edges.size())]) - below(2);
        return static_cast<std::int64_t>(below(3) == 0 ? -near : near);
    }

    std::minstd_rand m_random;
};

} // namespace
} // namespace backstep::test

using backstep::test::chosenReader;

/// Tensors are allocated so, and report a failure. Large ones would only make the runs slow.
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept
{
    return size > (1 << 20) ? nullptr : ::operator new(size);
}

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv)
{
    backstep::provideHosts(backstep::createCpuDevice);
    for (const std::string_view argument : std::span(*argv, *argc)) {
        const std::string value(argument.substr(argument.find('=') + 1));
        if (argument.starts_with("--reader="))
            chosenReader = &backstep::test::readerNamed(value);
        if (std::ifstream words; argument.starts_with("--words=")) {
            words.open(value);
            backstep::test::vocabulary.assign(std::istream_iterator<std::string>(words), {});
        }
    }
    if (chosenReader)
        return 0;
    for (const backstep::test::Reader& reader : backstep::test::readers())
        std::puts(std::string(reader.name).c_str());
    std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    const std::string refusal = chosenReader->refusalOf({data, size});
    if (static const bool isVerbose = std::getenv("FUZZ_VERBOSE"); isVerbose)
        std::puts(refusal.empty() ? "accepted" : refusal.c_str());
    return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed)
{
    backstep::test::Mutator mutator(seed);
    std::string bytes(data, data + size);
    if (mutator.below(4) == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    if (chosenReader->syntax == backstep::test::Reader::Syntax::Plain)
        mutator.changeText(bytes);
    else
        mutator.changeMessage(bytes);
    if (bytes.size() > capacity || std::ranges::equal(bytes, std::span(reinterpret_cast<char*>(data), size)))
        return LLVMFuzzerMutate(data, size, capacity);
    return std::ranges::copy(bytes, data).out - data;
}
