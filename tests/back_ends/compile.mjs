// Reads {name: WGSL} as JSON, and prints {name: {compiler: message}} for whatever is refused.
import { readFileSync } from "node:fs";
import { parseWgsl, validate, writeHlsl, writeMsl } from "naga-wasm";
import { create } from "webgpu";

const ENTRY_POINT = /@(?:compute|vertex|fragment)\b[^]*?\bfn\s+(\w+)/g;

// The null back end runs Tint and Dawn's validation, and needs no GPU.
const gpu = create(["backend=null"]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: [...adapter.features] });

async function tint(code) {
  // naga refuses this directive, so composing drops it. Tint needs it.
  if (/\bsubgroup[A-Z_]/.test(code)) code = `enable subgroups; ${code}`;
  device.pushErrorScope("validation");
  device.createShaderModule({ code });
  const error = await device.popErrorScope();
  if (error) throw error;
}

function translator(write, options) {
  return (code) => {
    const module = parseWgsl(code);
    const info = validate(module);
    const text = write(module, info, options);
    info.free();
    module.free();
    // An entry point that cannot be translated is left out, with no error.
    for (const [, name] of code.replace(/\/\/.*/g, "").matchAll(ENTRY_POINT)) {
      if (!new RegExp(`\\b${name}_?\\(`).test(text)) throw new Error(`${name} was left out`);
    }
  };
}

// WebGPU has no 64-bit integers, and Metal has too few atomics of them.
const compilers = process.argv.includes("--64-bit")
  ? { HLSL: translator(writeHlsl, { shaderModel: "6_6" }) }
  : {
      Tint: tint,
      MSL: translator(writeMsl, { langVersion: [2, 3] }),
      HLSL: translator(writeHlsl, { shaderModel: "5_1" }),
    };
const refused = {};
for (const [name, code] of Object.entries(JSON.parse(readFileSync(0, "utf8")))) {
  for (const [compiler, compile] of Object.entries(compilers)) {
    try {
      await compile(code);
    } catch (error) {
      (refused[name] ??= {})[compiler] = error.formatted ?? error.message;
    }
  }
}
// Dawn keeps node running for as long as `gpu` lives.
process.stdout.write(JSON.stringify(refused), () => process.exit(gpu ? 0 : 1));
