#include "core/formats/arrays/Inputs.h"

#include "core/base/Error.h"
#include "core/formats/arrays/Batch.h"
#include "core/formats/arrays/Conversion.h"
#include "core/formats/arrays/Generators.h"
#include "core/formats/arrays/Literal.h"
#include "core/formats/arrays/Parameters.h"
#include "core/formats/arrays/Tables.h"

#include <fmt/format.h>

namespace backstep {
namespace {

class InputResolver {
public:
    InputResolver(const Graph& graph, const InputRequest& request)
        : m_graph(graph),
          m_inputs(graph.root()->inputs()),
          m_request(request),
          m_seed(request.seed),
          m_given(m_inputs.size())
    {
        // Strongest first, so that an array that is overridden need not fit.
        for (const std::string& assignment : request.assignments)
            assign(assignment);
        for (auto file = request.files.rbegin(); file != request.files.rend(); ++file)
            isTableFile(file->string()) ? readTableFile(*file) : readFile(*file);
        for (auto file = request.parameterFiles.rbegin(); file != request.parameterFiles.rend(); ++file)
            readStateDict(*file);
        for (const auto& [name, complaint] : m_misnamed) {
            if (!isGiven(*findInput(name)))
                fail("{}", complaint);
        }
        if (!request.keepsMissingWeights)
            requireAllWeights();
        for (const auto& [name, tensor] : request.saved) {
            if (const Value* input = findInput(name); input && !isGiven(*input))
                give(*input, {tensor});
        }
        // A spare array is harmless, but beside an input without a value it is most likely misspelt.
        for (const std::string& stray : m_strays) {
            if (!leftOut().empty())
                fail("{}. {}. There is nothing for the input {}", stray, describeInputs(), listNames(namesLeftOut()));
            m_notices.push_back(stray + ", so that is left unused");
        }
        if (!request.files.empty() && !request.isPartial)
            requireAll();
    }

    ResolvedInputs given() const
    {
        NamedTensors tensors;
        for (const Value* input : m_inputs) {
            if (isGiven(*input))
                tensors.push_back({input->name(), m_given[input->position()]});
        }
        return {std::move(tensors), m_notices};
    }

    ResolvedInputs complete()
    {
        requireDeclaredSizes();
        bindSymbols();
        noticeExamples();
        fillLeftOut();
        NamedTensors tensors;
        for (const Value* input : m_inputs) {
            const std::optional<Stored>& stored = input->stored();
            tensors.push_back(
                {input->name(), stored && !isGiven(*input) ? stored->tensor : m_given[input->position()]});
        }
        return {std::move(tensors), std::move(m_notices), std::move(m_madeUp)};
    }

private:
    struct Binding {
        std::int64_t size;
        const Value* source;
    };

    void assign(std::string_view assignment)
    {
        std::size_t equals = assignment.find('=');
        if (equals == std::string_view::npos)
            fail("'{}' should have the form NAME=VALUE. {}", assignment, describeInputs());
        const std::string_view firstName = trimmed(assignment.substr(0, equals));
        // A name may itself contain an equals sign.
        for (; equals != std::string_view::npos; equals = assignment.find('=', equals + 1)) {
            if (const Value* input = findInput(trimmed(assignment.substr(0, equals)))) {
                if (isGiven(*input))
                    fail("input '{}' is given twice", input->name());
                give(*input, parseValue(assignment.substr(equals + 1), input->name(), input->type(), m_seed));
                return;
            }
        }
        fail("the model has no input '{}'. {}", firstName, describeInputs());
    }

    /// Gives the inputs that have no value yet.
    void readFile(const std::filesystem::path& path)
    {
        const Batch batch = readBatch(path, m_graph, [&](const Value& input) { return isLacking(input); });
        m_notices.insert(m_notices.end(), batch.notices.begin(), batch.notices.end());
        for (const auto& [name, array] : batch.tensors) {
            try {
                if (const Value& input = *findInput(name); !isGiven(input))
                    give(input, fitArray(array, name, input.type()));
            } catch (const Error& error) {
                fail("{}: {}", path.string(), error.what());
            }
        }
        if (batch.strangers.empty())
            return;
        m_strays.push_back(fmt::format("{}: the model has no input {}", path.string(), listNames(batch.strangers)));
        if (batch.tensors.empty())
            fail("{}. {}", m_strays.back(), describeInputs());
    }

    void readTableFile(const std::filesystem::path& path)
    {
        std::vector<TableInput> inputs;
        for (const Value* input : m_inputs) {
            if (!input->isParameter() && input->type().kind != Type::Kind::List)
                inputs.push_back({input->name(), input->type(), hasDefault(*input) ? input->stored()->tensor : Tensor(),
                                  isGiven(*input)});
        }
        const TableValues values = readColumns(path.string(), inputs);
        for (const auto& [name, tensor] : values.tensors)
            give(*findInput(name), {tensor});
        m_notices.insert(m_notices.end(), values.notices.begin(), values.notices.end());
        if (values.complaint.empty())
            return;
        m_strays.push_back(values.complaint);
        if (values.tensors.empty() && std::ranges::none_of(inputs, &TableInput::isSettled))
            fail("{}. {}", values.complaint, describeInputs());
    }

    void readStateDict(const std::filesystem::path& path)
    {
        const LoadedParameters loaded = readParameters(m_graph, path);
        for (const auto& [name, key] : loaded.lookalikes) {
            m_misnamed[name] = fmt::format("{0} lacks {1}, but has {2} of that size, which the model does not. If they "
                                           "are one, rename the key; if not, delete it, or give {1} with --input",
                                           path.string(), name, key);
        }
        m_missingWeights = loaded.missingWeights;
        for (const auto& [name, tensor] : loaded.tensors) {
            if (!isGiven(*findInput(name)))
                give(*findInput(name), {tensor});
        }
        m_notices.insert(m_notices.end(), loaded.notices.begin(), loaded.notices.end());
    }

    /// A model of some trained and some stale weights is neither the file's nor its own.
    void requireAllWeights()
    {
        std::erase_if(m_missingWeights, [&](const std::string& name) { return isGiven(*findInput(name)); });
        if (m_missingWeights.empty())
            return;
        const std::vector<std::string> files(m_request.parameterFiles.begin(), m_request.parameterFiles.end());
        fail("{}: there is nothing for {}. Give all the weights (for shards, their folder), or add --keep-missing to "
             "keep the model's own",
             fmt::join(files, ", "), listNames(m_missingWeights));
    }

    const Value* findInput(std::string_view name) const
    {
        const Value* value = m_graph.findValue(name);
        return value && value->node() == m_graph.root()->paramNode() ? value : nullptr;
    }

    bool isGiven(const Value& input) const { return m_given[input.position()].defined(); }

    void give(const Value& input, const GivenValue& value)
    {
        m_given[input.position()] = value.tensor;
        m_notices.insert(m_notices.end(), value.notices.begin(), value.notices.end());
    }

    std::vector<const Value*> leftOut() const
    {
        std::vector<const Value*> inputs;
        std::ranges::copy_if(m_inputs, std::back_inserter(inputs),
                             [&](const Value* input) { return isLacking(*input); });
        return inputs;
    }

    bool isLacking(const Value& input) const { return !isGiven(input) && !hasDefault(input); }

    bool hasDefault(const Value& input) const
    {
        return input.stored() && (m_request.files.empty() || !m_request.examples.contains(input.id()));
    }

    std::vector<std::string> namesLeftOut() const
    {
        std::vector<std::string> names;
        std::ranges::transform(leftOut(), std::back_inserter(names), &Value::name);
        return names;
    }

    void requireAll() const
    {
        const std::vector<std::string> files(m_request.files.begin(), m_request.files.end());
        if (const std::vector<std::string> names = namesLeftOut(); !names.empty())
            failForLeftOut(fmt::to_string(fmt::join(files, ", ")), names);
    }

    /// The examples are no surprise until they are mixed with the user's own values.
    void noticeExamples()
    {
        if (std::ranges::none_of(m_inputs,
                                 [&](const Value* input) { return isGiven(*input) && !input->isParameter(); }))
            return;
        for (const Value* input : m_inputs) {
            if (!isGiven(*input) && hasDefault(*input) && m_request.examples.contains(input->id()))
                m_notices.push_back(fmt::format(
                    "input '{}' was not given: using the example that the model was exported with", input->name()));
        }
    }

    std::string describeInputs() const
    {
        std::vector<std::string> inputs;
        std::vector<std::string> parameters;
        for (const Value* input : m_inputs)
            (input->isParameter() ? parameters : inputs).push_back(input->name());
        std::string text = inputs.empty() ? "It takes no inputs" : "Its inputs are " + listNames(inputs);
        return parameters.empty() ? text : text + "; its parameters are " + listNames(parameters);
    }

    /// A project's inputs may date from before an edit, or from a release that trained on batches of any size.
    void requireDeclaredSizes() const
    {
        for (const NamedTensor& saved : m_request.saved) {
            const Value* input = findInput(saved.name);
            if (!input)
                continue;
            try {
                requireShape(m_given[input->position()].sizes(), input->type());
            } catch (const Error& error) {
                fail("the project's input '{}' does not fit the model: {}", saved.name, error.what());
            }
        }
    }

    /// Learns the sizes that names such as "batch" stand for.
    void bindSymbols()
    {
        for (const Value* input : m_inputs) {
            const std::optional<std::vector<Dim>>& shape = input->type().shape;
            if (!shape || !isGiven(*input))
                continue;
            for (std::size_t axis = 0; axis < shape->size(); ++axis) {
                const std::string& symbol = (*shape)[axis].symbol;
                const std::int64_t size = m_given[input->position()].sizes()[axis];
                const Binding& bound = m_symbols.try_emplace(symbol, Binding{size, input}).first->second;
                // No error, since exporters reuse one name for unrelated sizes.
                if (!symbol.empty() && bound.size != size)
                    m_notices.push_back(fmt::format("size '{}' is {} in '{}', but {} in '{}'", symbol, bound.size,
                                                    bound.source->name(), size, input->name()));
            }
        }
        m_symbols.erase("");
    }

    Type withBoundSizes(Type type) const
    {
        if (!type.shape)
            return type;
        for (Dim& dim : *type.shape) {
            if (const auto bound = m_symbols.find(dim.symbol); !dim.size && bound != m_symbols.end())
                dim.size = bound->second.size;
        }
        return type;
    }

    static std::string askFor(const std::string& name, const Type& type)
    {
        if (type.kind == Type::Kind::List)
            return fmt::format("input '{}' is a list of tensors, and giving one is not supported", name);
        Dims example;
        for (const Dim& dim : type.shape.value_or(std::vector<Dim>(2)))
            example.push_back(dim.size.value_or(8));
        return fmt::format("input '{0}' has type {1}, so its shape is not known: give it, as in --input '{0}={2}({3})'",
                           name, type.toString(), isFloat(type.dtype.value_or(DType::Float32)) ? "normal" : "zeros",
                           fmt::join(example, ","));
    }

    void fillLeftOut()
    {
        std::vector<std::string> requests;
        for (const Value* input : leftOut()) {
            const Type type = withBoundSizes(input->type());
            const std::optional<Dims> sizes = type.sizes();
            if (sizes && type.kind != Type::Kind::List)
                fill(*input, type.dtype.value_or(DType::Float32), *sizes);
            else
                requests.push_back(askFor(input->name(), type));
        }
        if (!requests.empty())
            fail("{}", fmt::join(requests, "\n"));
    }

    void fill(const Value& input, DType dtype, const Dims& sizes)
    {
        // Zeros and ones are valid as indices, masks and counts alike.
        const Generator generator = isFloat(dtype) ? Generator::Normal : Generator::CoinFlips;
        const Tensor tensor = generate(generator, dtype, sizes, m_seed, input.name()).converted(dtype);
        std::string what = fmt::format("{} of random {}", formatType(dtype, sizes),
                                       isFloat(dtype) ? "normal numbers" : "zeros and ones");
        if (tensor.count() == 1 && !isComplex(dtype))
            what = fmt::format("{:g}, at random", tensor.item());
        m_madeUp.push_back(input.name());
        give(input,
             {tensor, {fmt::format("input '{}' was not given: using {} (seed {})", input.name(), what, m_seed)}});
    }

    const Graph& m_graph;
    const std::vector<Value*>& m_inputs;
    const InputRequest& m_request;
    std::uint64_t m_seed;
    /// By position; undefined where nothing is given yet.
    std::vector<Tensor> m_given;
    std::vector<std::string> m_notices;
    std::vector<std::string> m_madeUp;
    /// A complaint for each file with arrays that fit no input.
    std::vector<std::string> m_strays;
    /// By the names of parameters that a state dict seems to hold under other keys.
    std::map<std::string, std::string> m_misnamed;
    /// What the state dict that was read last lacks, and so all that every one of them may lack.
    std::vector<std::string> m_missingWeights;
    std::map<std::string, Binding> m_symbols;
};

} // namespace

ResolvedInputs resolveInputs(const Graph& graph, const InputRequest& request)
{
    return InputResolver(graph, request).complete();
}

ResolvedInputs givenInputs(const Graph& graph, const InputRequest& request)
{
    return InputResolver(graph, request).given();
}

void failForLeftOut(std::string_view source, const std::vector<std::string>& inputs)
{
    const bool isOne = inputs.size() == 1;
    fail("{}: there is nothing for the {} {}, which {} no default. Add {} there, or give a value, as in --input "
         "'{}=zeros'",
         source, isOne ? "input" : "inputs", listNames(inputs), isOne ? "has" : "have", isOne ? "it" : "them",
         inputs.front());
}

} // namespace backstep
