def names_canberra(ctx):
    return "Canberra" in ctx.agent_response
