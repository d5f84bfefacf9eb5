// A synthetic example for the import gate. It is parsed, never run.
import { ask } from "./adapters/chat";

export async function summarise(ticket: string): Promise<string> {
  const answer = await ask(`Put this support ticket in one line:\n${ticket}`);
  return answer.trim().split("\n")[0];
}
