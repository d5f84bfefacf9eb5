const express = require("express");
const jwt = require("jsonwebtoken");

const app = express();
app.get("/whoami", (request, response) => {
  response.json(jwt.verify(request.get("x-session"), process.env.SESSION_SECRET));
});
app.listen(process.env.CHAT_PORT, "127.0.0.1");
