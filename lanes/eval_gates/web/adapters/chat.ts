// A synthetic example for the import gate: the one TypeScript file that may import a model client.
import OpenAI from "openai";

export async function ask(content: string): Promise<string> {
  const client = new OpenAI({ baseURL: process.env.EVAL_LIVE_ENDPOINT, apiKey: process.env.EVAL_LIVE_API_KEY });
  const reply = await client.chat.completions.create({ model: "default", messages: [{ role: "user", content }] });
  return reply.choices[0].message.content ?? "";
}
