#include "core/formats/torch/script/ModuleState.h"

#include "core/base/Limits.h"

namespace backstep::script {
namespace {

using torch::Pickled;

std::string joinPath(const std::string& path, const std::string& key)
{
    return path.empty() ? key : path + '.' + key;
}

void requireShallow(int depth)
{
    if (depth > limits::scriptNesting)
        fail("its modules or their attributes contain themselves, or are nested too deeply");
}

} // namespace

Symbol ModuleState::loadModule(const Pickled& module)
{
    // A tensor that has several names gets the first that `named_parameters` or `named_buffers` gives.
    addListed(module, {}, "__parameters__", 0);
    addListed(module, {}, "__buffers__", 0);
    return load(module, {}, {}, 0);
}

Symbol ModuleState::loadConstant(const Pickled& constant, const std::string& name)
{
    return load(constant, name, {}, 0);
}

void ModuleState::addListed(const Pickled& module, const std::string& path, const std::string& list, int depth)
{
    requireShallow(depth);
    m_context.heap.spend(1 + module.items.size() + path.size());
    const Class* type = m_context.library.findClass(module.text);
    if (type && type->constants.contains(list)) {
        for (const Expression& name : type->constants.at(list).operands) {
            if (const Pickled* tensor = module.find(name.text); tensor && tensor->kind == Pickled::Kind::Tensor)
                addTensor(*tensor, joinPath(path, name.text), true, list == "__parameters__");
        }
    }
    for (std::size_t index = 0; index < module.keys.size(); ++index) {
        if (module.items[index]->kind == Pickled::Kind::Object)
            addListed(*module.items[index], joinPath(path, module.keys[index]->text), list, depth + 1);
    }
}

Symbol ModuleState::addTensor(const Pickled& pickled, const std::string& path, bool isListed, bool isParameter)
{
    const Tensor& tensor = pickled.tensor;
    const auto [known, isNew] =
        m_tensors.try_emplace({tensor.buffer().get(), tensor.offset(), tensor.sizes().vec(), tensor.strides().vec()});
    if (!isNew)
        return known->second;
    Heap& heap = m_context.heap;
    Block* root = m_context.graph.root();
    const bool learns = pickled.integer != 0 && isFloat(tensor.dtype());
    Value* value = nullptr;
    if (!isListed && !learns && tensor.rank() == 0) {
        Node* literal = m_context.graph.create(op::Constant, {}, {{"value", tensor.contiguous()}});
        value = root->prependNode(literal)->output();
    } else {
        value = root->addInput();
        value->setImportedName(path);
        value->setType(Type::tensor(tensor.dtype(), tensor.sizes()));
        value->setStored(Stored{.tensor = tensor.contiguous(), .isParameter = true, .isFrozen = !learns});
        if (!isListed)
            m_unlisted.push_back(value);
    }
    Symbol content = Symbol::ofTensor(value, tensor.dtype(), tensor.rank());
    content.isStrided = !tensor.layout().isRowMajor();
    const int storage = m_storageOrigins.try_emplace(tensor.buffer().get(), heap.newId()).first->second;
    known->second = heap.add({.content = content,
                              .origins = {storage},
                              .name = path,
                              .isDense = !content.isStrided,
                              .isBuffer = !isParameter && !learns,
                              .isState = true},
                             true);
    m_changes.watchTensor(known->second, path, isListed);
    return known->second;
}

Symbol ModuleState::load(const Pickled& value, const std::string& path, const Expression& type, int depth)
{
    using Kind = Pickled::Kind;
    requireShallow(depth);
    m_context.heap.spend();
    if (type.head() == "Optional" && !type.typeArguments().empty())
        return load(value, path, type.typeArguments()[0], depth + 1);
    switch (value.kind) {
    case Kind::None: return {};
    case Kind::Bool: return Symbol::ofBool(value.integer != 0);
    case Kind::Int: return Symbol::ofInt(value.integer);
    case Kind::Float: return Symbol::ofFloat(value.real);
    case Kind::String: return Symbol::ofString(value.text);
    case Kind::Tensor: return addTensor(value, path, false, false);
    case Kind::Storage:
    case Kind::Global: return special(Special::Lost, fmt::format("the attribute {} is {}", path, value.describe()));
    default: break;
    }
    if (const auto known = m_loaded.find(&value); known != m_loaded.end())
        return known->second;
    if (value.kind == Kind::Object)
        return m_loaded[&value] = loadObject(value, path, depth);

    const ArrayRef<Expression> itemTypes = type.typeArguments();
    Symbol items = Symbol::ofList({});
    for (std::size_t index = 0; index < value.items.size(); ++index) {
        const std::size_t position = value.kind == Kind::Tuple ? index : itemTypes.size() - 1;
        const Symbol key = index < value.keys.size() ? load(*value.keys[index], path, {}, depth + 1) : Symbol();
        const Symbol item =
            load(*value.items[index], joinPath(path, key.text.empty() ? std::to_string(index) : key.text),
                 position < itemTypes.size() ? itemTypes[position] : Expression(), depth + 1);
        items.items.push_back(value.kind == Kind::Dict ? Symbol::ofTuple({key, item}) : item);
    }
    if (value.kind == Kind::Tuple) {
        items.kind = Symbol::Kind::Tuple;
        items.text = type.kind == Expression::Kind::Global ? type.text : "";
        requireModestSize(items);
        return items;
    }
    const Cell::Role role = value.kind == Kind::Dict ? Cell::Role::Dict : Cell::Role::List;
    return m_loaded[&value] = m_context.heap.add({.role = role, .content = items, .name = path}, true);
}

Symbol ModuleState::loadObject(const Pickled& object, const std::string& path, int depth)
{
    const Class* type = m_context.library.findClass(object.text);
    if (!type)
        fail("the archive has no code for the class {}", object.text);
    Symbol attributes = Symbol::ofList({});
    for (std::size_t index = 0; index < object.keys.size(); ++index) {
        const std::string& name = object.keys[index]->text;
        const auto field = std::ranges::find(type->fields, name, &Parameter::name);
        const Symbol value = load(*object.items[index], joinPath(path, name),
                                  field == type->fields.end() ? Expression() : field->type, depth + 1);
        attributes.items.push_back(Symbol::ofTuple({Symbol::ofString(name), value}));
    }
    Symbol reference = m_context.heap.add({.role = Cell::Role::Object,
                                           .content = attributes,
                                           .name = path,
                                           .className = object.text,
                                           .isModule = type->base == "Module"},
                                          true);
    m_changes.watchAttributes(reference.tag);
    return reference;
}

void ModuleState::removeUnused()
{
    for (const Value* value : m_unlisted) {
        if (value->uses().empty())
            m_context.graph.root()->eraseInput(value->position());
    }
}

} // namespace backstep::script
