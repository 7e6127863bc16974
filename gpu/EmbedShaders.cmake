# Writes OUTPUT, which defines shaderFiles() with every shader in FOLDER.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*.glsl)
set(entries "")
foreach(name IN LISTS names)
    file(READ ${FOLDER}/${name} text)
    string(APPEND entries "{\"${name}\", R\"glsl(${text})glsl\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"gpu/codegen/ShaderCompiler.h\"

const backstep::gpu::ShaderFiles& backstep::gpu::shaderFiles()
{
    static const ShaderFiles files{\n${entries}};
    return files;
}
")
