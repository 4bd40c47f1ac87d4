// Prints the id of every model provider that OMP knows, so that all can be turned off. Needs Bun.

import { DEFAULT_MODEL_PER_PROVIDER } from "@oh-my-pi/pi-catalog/provider-models/descriptors";
import models from "@oh-my-pi/pi-catalog/models.json" with { type: "json" };

const local = ["ollama", "llama.cpp", "lm-studio"];
const ids = new Set([...local, ...Object.keys({ ...DEFAULT_MODEL_PER_PROVIDER, ...models })]);
console.log(JSON.stringify([...ids]));
