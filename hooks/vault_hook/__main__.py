from vault_hook.main import main

main()
