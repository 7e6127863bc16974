#include "core/formats/torch/exported/Importer.h"

#include "core/formats/torch/aten/Emitter.h"
#include "core/formats/torch/exported/Translator.h"
#include "core/formats/torch/script/Tidy.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Updates.h"

namespace backstep::exported {
namespace {

using aten::Symbol;

/// Other buffers may be given a value that has a gradient, but these are always written under `no_grad`.
bool isVectorOfSpectralNorm(std::string_view keyPath)
{
    return keyPath.ends_with("._u") || keyPath.ends_with("._v") || keyPath.ends_with("weight_u") ||
           keyPath.ends_with("weight_v");
}

/// For a write under `no_grad`, which a decomposed program has lost. The gradient of what is `written` goes to the
/// `weight` as it is, and not through what computed it.
void passGradientAround(Value& written, Value& weight)
{
    if (written.isBlockInput())
        return;
    const std::vector<Use> uses = written.uses();
    Node* last = written.node();
    const auto add = [&](std::string_view op, ArrayRef<Value*> inputs) {
        Node* node = last->graph()->create(op, inputs);
        node->setProvenance(last->provenance());
        node->insertAfter(std::exchange(last, node));
        return node->output();
    };
    Value* zero = add("sub", {&weight, add("detach", {&weight})});
    Value* result = add("add", {add("detach", {&written}), zero});
    for (const Use& use : uses)
        use.user->replaceInput(use.position, result);
}

/// Makes the graph's inputs: the user's first, then what the model holds.
class Interface {
public:
    Interface(Graph& graph, const ExportedProgram& program) : m_graph(graph), m_program(program) {}

    /// One for each input of the program.
    Variables makeInputs()
    {
        Variables inputs(m_program.roles.size());
        for (const bool ofUser : {true, false}) {
            for (std::size_t index = 0; index < inputs.size(); ++index) {
                const InputRole& role = m_program.roles[index];
                if (ofUser == (role.kind == InputRole::Kind::User))
                    inputs[index] =
                        ofUser ? std::make_shared<Variable>(userInput(m_program.graph.inputs[index], role.tensor))
                               : heldInput(role);
            }
        }
        return inputs;
    }

    /// Says what the program has written to the tensors that the model holds, once `translator` has run.
    void appendUpdates(const Variables& inputs, const Translator& translator) const
    {
        const aten::Builder builder(m_graph.root());
        // All are read first, since one buffer may be given what another held.
        std::vector<std::pair<Variable*, Symbol>> writes;
        for (const auto& [keyPath, result] : m_program.mutations) {
            const auto role = std::ranges::find(m_program.roles, keyPath, &InputRole::keyPath);
            const Symbol content = translator.valueOf(result);
            if (role == m_program.roles.end() || !content.isTensor())
                fail("the program's signature does not fit its graph at {}", keyPath);
            Variable& variable = *inputs[role - m_program.roles.begin()];
            if ((role->kind == InputRole::Kind::Parameter && role->requiresGradient) || isVectorOfSpectralNorm(keyPath))
                passGradientAround(*content.value, *variable.read(builder).value);
            writes.emplace_back(&variable, content);
        }
        for (const auto& [variable, content] : writes)
            variable->write(builder, content);
        for (const Held& held : m_held) {
            Value* next = held.variable->read(builder).value;
            if (next == held.value)
                continue;
            const std::string& path = held.role->keyPath;
            const std::size_t dot = path.rfind('.');
            const aten::Builder inModule(m_graph.root(),
                                         {.modulePath = dot == std::string::npos ? "" : path.substr(0, dot)});
            const Attributes refusal{
                {std::string(op::updatedAttribute), path},
                {std::string(unsupportedAttribute), "it is no buffer; make it one with register_buffer"}};
            Node* node = held.value->isParameter() ? inModule.append(op::Update, {held.value, next}, {}, 0)
                                                   : inModule.append(op::Update, {}, refusal, 0);
            node->setName(path + ".update");
        }
    }

private:
    struct Held {
        const InputRole* role = nullptr;
        Value* value = nullptr;
        std::shared_ptr<Variable> variable;
    };

    Value* addInput(const std::string& name, const Type& type)
    {
        Value* input = m_graph.root()->addInput();
        input->setImportedName(name);
        input->setType(type);
        return input;
    }

    /// An argument that is no tensor and no dynamic size is a constant of the program.
    Symbol userInput(const FxArgument& argument, const Tensor& sample)
    {
        if (argument.kind != FxArgument::Kind::Reference)
            return argument.symbol;
        const Symbol::Kind kind = argument.symbol.kind;
        const auto described = m_program.graph.tensors.find(argument.name);
        if (argument.symbol.isTensor() && (described == m_program.graph.tensors.end() || !described->second.type.dtype))
            fail("the dtype of the input {} is not supported", argument.name);
        const Type type =
            argument.symbol.isTensor() ? described->second.type : Type::tensor(aten::dtypeOfNumber(kind), {});
        Value* input = addInput(argument.name, type);
        const auto fits = [](const Dim& dim, std::int64_t size) { return dim.size.value_or(size) == size; };
        if (sample.defined() && sample.dtype() == type.dtype && std::ranges::equal(*type.shape, sample.sizes(), fits))
            input->setStored(Stored{sample});
        return {.kind = kind, .value = input, .dtype = type.dtype, .rank = countOf(*type.shape)};
    }

    std::shared_ptr<Variable> heldInput(const InputRole& role)
    {
        constexpr std::int64_t largestLiteral = 64;
        const Tensor& tensor = role.tensor;
        if (!tensor.defined())
            return std::make_shared<Variable>(Symbol());
        // Tied weights are one parameter, under the first of their names.
        for (const Held& held : m_held) {
            const Tensor& other = held.role->tensor;
            if (other.buffer() == tensor.buffer() && other.offset() == tensor.offset() &&
                other.layout() == tensor.layout())
                return held.variable;
        }
        Value* value = nullptr;
        if (role.kind == InputRole::Kind::Constant && tensor.count() <= largestLiteral) {
            value = aten::Builder(m_graph.root()).constant(tensor.contiguous());
        } else {
            value = addInput(role.keyPath, Type::tensor(tensor.dtype(), tensor.sizes()));
            const bool isLearned = role.kind == InputRole::Kind::Parameter && role.requiresGradient;
            value->setStored(Stored{tensor.contiguous(), true, !isLearned});
        }
        m_held.push_back(
            {&role, value, std::make_shared<Variable>(Symbol::ofTensor(value, tensor.dtype(), tensor.rank()))});
        return m_held.back().variable;
    }

    Graph& m_graph;
    const ExportedProgram& m_program;
    std::vector<Held> m_held;
};

} // namespace

bool isExportArchive(const torch::Archive& archive)
{
    return archive.contains("archive_format") || archive.contains("serialized_exported_program.json");
}

std::unique_ptr<Graph> importArchive(const torch::Archive& archive)
{
    const ExportedProgram program = readProgram(archive);
    auto graph = std::make_unique<Graph>();
    const aten::Builder builder(graph->root());
    Provenances provenances;
    Interface interface(*graph, program);
    const Variables inputs = interface.makeInputs();
    Translator translator(program.graph, builder, provenances);
    for (const auto& output : translator.run(inputs, program.outputs)) {
        if (const Symbol& result = output->read(builder); result.isTensor() || result.isNumber())
            graph->root()->registerOutput(builder.atRunTime(result).value);
    }
    addSizeChecks(*graph, program);
    interface.appendUpdates(inputs, translator);
    script::removeDeadNodes(*graph);
    provenances.addSourcesTo(*graph);
    return graph;
}

} // namespace backstep::exported
